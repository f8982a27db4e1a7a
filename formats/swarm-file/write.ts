// Writes a swarm as YAML that `parseSwarmFile` reads back the same, and that is safe to print: a planner wrote its texts.
import { type ScalarTag, stringify } from "yaml";

/** What could steer a terminal, or would not survive being saved as a file. */
const UNPRINTABLE = /(?![\n\t])[\p{Cc}\p{Cs}\p{Bidi_Control}\u2028\u2029\uFEFF]/u;
/** White space at the start of a text, or alone on a line, which a `|` block does not always keep. */
const LOOSE_SPACE = /^\s|\n[ \t]+(?:\n|$)/;
/** Written with `\n` or `\t`, this would look like the path `C:\temp` or `.\tools`. */
const BREAK_IN_PATH = /(?:\b[C-Hc-h]:|(?:^|["\s])\.\.?)[\n\t][a-z]/;

/** The library would use short escapes such as `\b`, which the reader takes for a slip. */
const escapedText: ScalarTag = {
  tag: "tag:yaml.org,2002:str",
  default: true,
  identify: (value) => typeof value === "string" && needsEscapes(value),
  resolve: (text) => text,
  stringify: ({ value }) => `"${Array.from(String(value), escapeCharacter).join("")}"`,
};

export function writeSwarmFile(swarm: object): string {
  return stringify(swarm, {
    lineWidth: 0,
    blockQuote: "literal",
    doubleQuotedAsJSON: true,
    aliasDuplicateObjects: false,
    customTags: (tags) => [escapedText, ...tags],
  });
}

function needsEscapes(text: string): boolean {
  // As an unquoted key, `<<` would merge.
  return text === "<<" || [UNPRINTABLE, LOOSE_SPACE, BREAK_IN_PATH].some((pattern) => pattern.test(text));
}

function escapeCharacter(character: string): string {
  if (character === '"' || character === "\\") return `\\${character}`;
  const isPrintable = character !== "\n" && character !== "\t" && !UNPRINTABLE.test(character);
  return isPrintable ? character : `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
}
