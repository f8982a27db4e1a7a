// Makes the request that replaces a layer, and holds it to the server's limits. `check` and `deploy` both go through
// here, so `check` passes nothing that a server would refuse, and a deploy stops before it has uploaded anything.
import {
  CATALOG_LIMITS,
  type Definition,
  findTemplateExcess,
  type Release,
  releaseSchema,
} from "../../schema/catalog/catalog.ts";
import { formatBytes, LIMITS, TOO_MANY_VALUES } from "../../schema/limits.ts";
import { describeIssues } from "../../schema/problem.ts";
import { byteLength, jsonBytes } from "../../schema/text.ts";
import type { TokenCounter } from "../tokenizer/token-counter.ts";
import { type FileSource, FolderError } from "./file-source.ts";
import { indexDefinitions } from "./index-definitions.ts";
import { type FileReport, readAgain } from "./read-folder.ts";

/** The longest that a commit's id gets. `check` leaves room for one. */
const ANY_COMMIT = "0".repeat(64);

/** The layer keeps what it last had from each `unread` file. The `commit` is left to the caller. */
export function prepareRelease(
  source: FileSource,
  unread: readonly FileReport[],
  definitions: readonly Definition[],
  tokensIn: TokenCounter,
): Release {
  const bodyOf = (definition: Definition): string => readAgain(source, definition).body;
  const templates = definitions.filter(({ kind }) => kind === "template");
  const templateExcess = findTemplateExcess(templates.map((template) => byteLength(bodyOf(template))));
  if (templateExcess) throw new FolderError(`${source.label} cannot be deployed. ${templateExcess}`);

  const release: Release = {
    commit: null,
    definitions: indexDefinitions(definitions, bodyOf, tokensIn),
    refused: unread.map(({ path, name }) => ({ path, name })),
  };
  const fault = findRequestFault({ ...release, commit: ANY_COMMIT });
  if (fault) throw new FolderError(`${source.label} cannot be deployed. ${fault}`);
  return release;
}

/** What the server's route would refuse before it looks at the layer. */
function findRequestFault(release: Release): string | null {
  const { releaseBytes } = CATALOG_LIMITS;
  if (jsonBytes(release) > releaseBytes) return `Its metadata is larger than the limit of ${formatBytes(releaseBytes)}`;
  if (countValuesIn(release) > LIMITS.jsonValues) return `Its metadata ${TOO_MANY_VALUES}`;
  const { error } = releaseSchema.safeParse(release);
  return error ? describeIssues(error) : null;
}

/** As the server counts them: one for each item of a list or an object, and one for an empty list or object. */
function countValuesIn(value: unknown): number {
  if (typeof value !== "object" || value === null) return 0;
  const items = Object.values(value);
  const nested = items.reduce((sum: number, item) => sum + countValuesIn(item), 0);
  return Math.max(items.length, 1) + nested;
}
