import { replacePlaceholders } from "../swarm/placeholders.ts";
import type { Template } from "./template.ts";

/** The agents and reviewers without which a template cannot start, also those that a written `for_each` list names. */
export function agentsNamedIn({ subtasks }: Template): string[] {
  const names = subtasks.flatMap(({ agent, review, for_each }) => {
    const reviewer = typeof review === "string" ? review : review?.agent;
    const written = [agent, reviewer].flatMap((name) => name ?? []);
    if (!Array.isArray(for_each)) return written;
    return written.flatMap((name) =>
      for_each.map((item) => replacePlaceholders(name, (path) => (path === "item" ? item : null))),
    );
  });
  return [...new Set(names)];
}
