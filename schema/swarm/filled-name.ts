// A name that holds an output or an item is partly a model's text. Where others read it as ours, it is a quotation.
import { isReference } from "./compiled.ts";
import type { SubTask } from "./subtask.ts";

/** For a commit message or a forge: the name as its author wrote it, or the id with the filled name in quotes. */
export function attributedName({ id, name, compiled }: Pick<SubTask, "id" | "name" | "compiled">): string {
  const isFilled = name !== id && compiled?.name?.some(isReference);
  return isFilled ? `${id}: ${JSON.stringify(name)}` : name;
}
