// Reads the values in a file of settings, whatever its name. Every reading that fits is kept, since the programs that
// use such files do not agree on quotes and comments.
import { parseEnv } from "node:util";
import { parse as parseToml } from "smol-toml";
import { parseAllDocuments } from "yaml";
import { isSecretName } from "./ordinary.ts";

type NamedValue = [name: string, value: string];

const ASSIGNMENT = /^(?:export\s+|set\s+|-\s+)?([^\s=]+)\s*=(.*)$/s;
const MAPPING = /^(?:-\s+)?["']?([\w.-]+)["']?\s*:\s(.*)$/s;
/** A quote that is not closed runs to the end of its line. */
const QUOTED = /"((?:[^"\\]|\\.?)*)(?:"|$)|'([^']*)(?:'|$)|`([^`]*)(?:`|$)/g;
const COMMENT = /^(?:#|;|\/\/)\s*/;
const SECTION = /^\[.*\]$/;
const PEM_BLOCK = /-----BEGIN [A-Z\d ]+-----\n((?:(?!-----).*\n)+)/g;
/** A line of base64 with its padding, which is no assignment. */
const BARE_TOKEN = /^[^\s=]+={0,2}$/;
const EMPTY_SETTING = /^[A-Z_][A-Z\d_]*=$|^[\w.-]+:$/;
const NETRC_PASSWORD = /(?:^|\s)password\s+(\S+)/;
const PGPASS_PASSWORD = /^[^:\s]+:(?:\d+|\*):[^:]+:[^:]+:(.+)$/;

/** A larger file is data, such as a database's dump, of which only what is named like a credential counts. */
const LARGEST_SETTINGS_FILE = 1024 * 1024;

export function valuesInFile(bytes: Buffer): NamedValue[] {
  const text = decodeText(bytes);
  if (text === null) return [];
  if (bytes.length <= LARGEST_SETTINGS_FILE) return valuesInText(text);
  return valuesByLine(text).filter(([name]) => isSecretName(name));
}

/** `null` for a file that is not text. */
function decodeText(bytes: Buffer): string | null {
  const isLittleEndian = (bytes[0] === 0xff && bytes[1] === 0xfe) || (bytes[1] === 0 && bytes[3] === 0);
  const isBigEndian = (bytes[0] === 0xfe && bytes[1] === 0xff) || (bytes[0] === 0 && bytes[2] === 0);
  const encoding = isLittleEndian ? "utf-16le" : isBigEndian ? "utf-16be" : "utf-8";
  const text = new TextDecoder(encoding).decode(bytes);
  return text.includes("\0") ? null : text.replace(/\r\n?/g, "\n");
}

export function valuesInJson(text: string): NamedValue[] {
  return /^\s*[[{]/.test(text) ? valuesOrNone(() => leavesOf(JSON.parse(text))) : [];
}

function valuesInText(text: string): NamedValue[] {
  const json = valuesInJson(text);
  if (json.length > 0) return json;
  const dotenv = Object.entries(parseEnv(text)).filter(([name]) => /^[\w.-]+$/.test(name));
  return [
    ...leavesOf(Object.fromEntries(dotenv)),
    ...valuesOrNone(() => leavesOf(parseToml(text))),
    ...valuesOrNone(() => valuesInYaml(text)),
    ...Array.from(text.matchAll(PEM_BLOCK), ([, body = ""]): NamedValue => ["key", body]),
    ...valuesByLine(text),
  ];
}

/** A file that is not in a format has no values in it. */
function valuesOrNone(read: () => NamedValue[]): NamedValue[] {
  try {
    return read();
  } catch {
    return [];
  }
}

function valuesInYaml(text: string): NamedValue[] {
  // The failsafe schema keeps a number as it is spelt. Looking for repeated keys takes quadratic time.
  const documents = parseAllDocuments(text, { schema: "failsafe", uniqueKeys: false, logLevel: "silent" });
  const contents: unknown[] = documents.filter(({ errors }) => errors.length === 0).map((each) => each.toJS());
  // Any text at all is a YAML string.
  return leavesOf(contents.filter((content) => typeof content === "object"));
}

function leavesOf(value: unknown, name = ""): NamedValue[] {
  if (typeof value === "string" || typeof value === "number") return [[name, String(value)]];
  if (typeof value !== "object" || value === null) return [];
  if (Array.isArray(value)) return value.flatMap((item) => leavesOf(item, name));
  return Object.entries(value).flatMap(([key, inner]) => leavesOf(inner, key));
}

/** For INI, .npmrc, .netrc, a bare token, and a file that a slip keeps its own parser from reading. */
function valuesByLine(text: string): NamedValue[] {
  const lines = text.split("\n").map((line) => line.trim());
  const filled = lines.filter(Boolean);
  const [first = ""] = filled;
  const isOneToken = filled.length === 1 && BARE_TOKEN.test(first) && !EMPTY_SETTING.test(first);
  return isOneToken ? [["token", first], ...valuesInLine(first)] : filled.flatMap(valuesInLine);
}

function valuesInLine(line: string): NamedValue[] {
  if (SECTION.test(line) || EMPTY_SETTING.test(line)) return [];
  // A setting that is commented out is often last month's key, which still works.
  const setting = line.replace(COMMENT, "");
  const [, name, rest = ""] = MAPPING.exec(setting) ?? ASSIGNMENT.exec(setting) ?? [];
  const isBare = setting === line && BARE_TOKEN.test(line);
  if (name !== undefined && !isBare) return readingsOf(rest.trim()).map((value) => [name, value]);
  if (setting !== line) return [];
  const password = (NETRC_PASSWORD.exec(line) ?? PGPASS_PASSWORD.exec(line))?.[1];
  if (password) return [["password", password]];
  return isBare ? [["", line]] : quotedIn(line).map((value) => ["", value]);
}

function readingsOf(value: string): string[] {
  if (/^["'`[{]/.test(value)) return quotedIn(value);
  return [value, value.split(/\s[#;]/)[0] ?? ""];
}

/** As it is written, and as a shell reads it. A quoted key is no value. */
function quotedIn(text: string): string[] {
  return [...text.matchAll(QUOTED)].flatMap(({ 0: whole, 1: double, 2: single, 3: backtick, index }) => {
    if (text[index + whole.length] === ":") return [];
    return double === undefined ? [single ?? backtick ?? ""] : [double, double.replace(/\\(["\\$`])/g, "$1")];
  });
}
