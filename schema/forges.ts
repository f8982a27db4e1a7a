// The forges that swarmdex works with. Each name is also a trigger, a key of `on` and of `source`, and a hook's path.
import { z } from "zod";
import { EVENT_NAMES } from "./event-names.ts";

export const FORGE_NAMES = ["github", "gitea"] as const;
export const forgeNameSchema = z.enum(FORGE_NAMES);
export type ForgeName = z.infer<typeof forgeNameSchema>;

/** As people write them. */
export const FORGE_TITLES: Record<ForgeName, string> = { github: "GitHub", gitea: "Gitea" };

/** The events that a filter can listen for. */
export const FORGE_EVENTS: Record<ForgeName, readonly string[]> = {
  github: EVENT_NAMES,
  gitea: `create fork issue_comment issues package pull_request pull_request_review pull_request_review_comment push
    release repository status wiki workflow_job workflow_run`.split(/\s+/),
};

export const repositoryNameSchema = z.string().regex(/^[\w-][\w.-]*\/(?!\.\.?$)[\w.-]+$/, "Expected owner/name");

export function isForgeName(name: string | undefined): name is ForgeName {
  return FORGE_NAMES.some((each) => each === name);
}
