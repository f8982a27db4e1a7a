// Packs gpt-tokenizer's o200k_base into the file that formats/tokenizer/vocabulary.ts reads. wrangler runs this before it builds.
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import ranks from "gpt-tokenizer/bpeRanks/o200k_base";
import * as unicode from "gpt-tokenizer/encodingParams/unicode16Data";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));

// Ranges stand for \p{L} and its like, so that a count does not change with the runtime's version of Unicode.
const letter = unicode.UNICODE_16_LETTER_RANGES;
const number = unicode.UNICODE_16_NUMBER_RANGES;
const upper = unicode.UNICODE_16_O200K_UPPER_RANGES;
const lower = unicode.UNICODE_16_O200K_LOWER_RANGES;
const beforeWord = String.raw`[^\r\n${letter}${number}]?`;
const contraction = "(?:'(?:[sSſ]|[dD]|[mM]|[tT]|[lL][lL]|[vV][eE]|[rR][eE]))?";
const piecePattern = [
  `${beforeWord}[${upper}]*[${lower}]+${contraction}`,
  `${beforeWord}[${upper}]+[${lower}]*${contraction}`,
  `[${number}]{1,3}`,
  String.raw` ?[^\p{White_Space}${letter}${number}]+[\r\n/]*`,
  String.raw`\p{White_Space}*[\r\n]+`,
  String.raw`\p{White_Space}+(?!\P{White_Space})`,
  String.raw`\p{White_Space}+`,
].join("|");

const licences = {
  "gpt-tokenizer": await readFile("node_modules/gpt-tokenizer/LICENSE", "utf8"),
  Unicode: await readFile("node_modules/gpt-tokenizer/data/Unicode-LICENSE.txt", "utf8"),
};
const tokens = ranks.map((token) => Buffer.from(token));
const header = Buffer.from(`${JSON.stringify({ licences, size: tokens.length, piecePattern })}\n`);
const lengths = Buffer.from(tokens.map((token) => token.length));

await mkdir("dist/tokenizer", { recursive: true });
await writeFile("dist/tokenizer/o200k_base.bin", Buffer.concat([header, lengths, ...tokens]));
