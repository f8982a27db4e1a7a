// What the lists in a swarm's comment share.
import { attributedName } from "../../../schema/swarm/filled-name.ts";
import type { SubTask } from "../../../schema/swarm/subtask.ts";
import { markdownLine } from "./inert-text.ts";

export const MAX_LISTED = 5;

export const more = (count: number): string | false => count > 0 && `And ${count} more.`;
export const nameOf = (subtask: SubTask): string => markdownLine(attributedName(subtask), 80);
