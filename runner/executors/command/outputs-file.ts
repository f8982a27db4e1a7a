// Reads the file that a command writes its outputs to, `$SWARMDEX_OUTPUTS`.
import { lstat, readFile } from "node:fs/promises";
import { type JsonPath, parseJsonWith } from "../../../schema/exact-json.ts";
import { formatBytes, LIMITS } from "../../../schema/limits.ts";
import { messageOf } from "../../../schema/text.ts";
import type { ExecutorResult } from "../executor.ts";

/** Room for the indentation of outputs that are themselves within their limit. */
const FILE_BYTES = 4 * LIMITS.outputsBytes;

type GivenOutputs = Pick<ExecutorResult, "outputs" | "outputs_error">;

/** PowerShell writes UTF-16. The decoder drops a byte order mark. */
function decode(bytes: Buffer): string {
  const isUtf16 = bytes[0] === 0xff && bytes[1] === 0xfe;
  return new TextDecoder(isUtf16 ? "utf-16le" : "utf-8").decode(bytes);
}

/** A list holds texts, so a number in one keeps its spelling: it may be the version 3.10, or a 64-bit id. */
function readNumber(written: string, path: JsonPath): string | number {
  const isInList = path.length > 1;
  return isInList ? written : Number(written);
}

export async function readOutputsFile(file: string): Promise<GivenOutputs> {
  const unreadable = (why: string): GivenOutputs => ({ outputs_error: `The file $SWARMDEX_OUTPUTS ${why}` });
  const stats = await lstat(file).catch(() => null);
  if (!stats) return unreadable("was not written");
  // A link could lead out of the attempt's folders, and a pipe would never end.
  if (!stats.isFile()) return unreadable("is not a plain file");
  if (stats.size > FILE_BYTES) return unreadable(`is larger than the limit of ${formatBytes(FILE_BYTES)}`);
  try {
    const text = decode(await readFile(file));
    return text.trim() === "" ? unreadable("is empty") : { outputs: parseJsonWith(text, readNumber) };
  } catch (error) {
    // The parser quotes a few characters of the text, which could be part of a secret that masking would then miss.
    const cause = messageOf(error).replace(/, (?:\.\.\.)?".*|^".*/s, "");
    return unreadable(`does not hold one JSON object${cause && `: ${cause}`}`);
  }
}
