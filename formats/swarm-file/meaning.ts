// What each place in a swarm file holds. YAML types a value by its looks, so only its place tells `3.10` the version
// from `3.10` the amount, or a command from prose.
import type { JsonPath } from "../../schema/exact-json.ts";

export type Meaning =
  /** A shell script that judges work. */
  | "check"
  /** Any other shell script. */
  | "command"
  /** What an agent is asked to do. */
  | "prompt"
  /** Any other free text. */
  | "text"
  /** A text without spaces, such as an id, so that whatever follows a space is no part of it. */
  | "word"
  /** A word that names who judges work. */
  | "reviewer"
  /** The output that decides whether a subtask runs. */
  | "condition"
  /** An input's default, which may be of any type. */
  | "default"
  /** The user's own values, passed on as they are. */
  | "data"
  /** A setting that holds work for a person, or caps its cost. */
  | "safeguard"
  /** Any other number, switch or group of keys. */
  | "setting";

const MEANING_OF_KEY = new Map<string, Meaning>([
  ...keys("check", "verify check"),
  ...keys("reviewer", "review"),
  ...keys("condition", "when unless"),
  ...keys("safeguard", "approval approve_plan budget usd tokens"),
  ...keys("command", "run setup"),
  ...keys("prompt", "instruction goal"),
  ...keys(
    "text",
    "name description setup_inputs for_each labels verify_labels concurrency label command parent_task shared_resources",
  ),
  ...keys(
    "word",
    "id dependencies agent specialty pool user project url ref branch notify notify_on type subtask output",
  ),
  ...keys("word", "advance history on_conflict on_verify_failure event action repository allow secret"),
]);

function keys(meaning: Meaning, names: string): [string, Meaning][] {
  return names.split(" ").map((name) => [name, meaning]);
}

/** The items of a list mean what its key does. */
export function meaningAt(path: JsonPath): Meaning {
  const [first, second, third, fourth] = path.filter((step) => typeof step === "string");

  // Below these keys the user chooses the names, so a name says nothing.
  if (first === "inputs") {
    if (third !== "default") return meaningOfKey(third);
    return path.length === 3 ? "default" : "text";
  }
  if (isMatchedValue(path)) return "text";
  if (first === "subtasks") {
    if (second === "env" && third !== undefined) return "text";
    if (second === "outputs") return meaningOfKey(fourth);
    if (second === "context" && third === "metadata") return "data";
    if (second === "context" && third === "dependency_results" && fourth !== undefined) return "text";
  }
  return meaningOfKey(path.findLast((step) => typeof step === "string"));
}

/** Whether the place is under a path of a filter's `match`. */
export function isMatchedValue(path: JsonPath): boolean {
  const [first, , third, fourth] = path.filter((step) => typeof step === "string");
  return first === "on" && third === "match" && fourth !== undefined;
}

function meaningOfKey(key: string | undefined): Meaning {
  return MEANING_OF_KEY.get(key ?? "") ?? "setting";
}

export function isScript(meaning: Meaning): boolean {
  return meaning === "check" || meaning === "command";
}

/** A script or a prompt: the work changes if it goes missing. */
export function isWork(meaning: Meaning): boolean {
  return isScript(meaning) || meaning === "prompt";
}

/** YAML's own type for the value is the right one. */
export function isSetting(meaning: Meaning): boolean {
  return meaning === "setting" || meaning === "safeguard";
}

/** Left blank, it would change the work, or let it go unjudged or unchecked. */
export function needsValue(meaning: Meaning): boolean {
  return isWork(meaning) || meaning === "reviewer" || meaning === "condition" || meaning === "safeguard";
}
