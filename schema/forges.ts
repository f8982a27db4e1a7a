// The forges that swarmdex works with. Each name is also a trigger, a key of `on` and of `source`, and a hook's path.
import { z } from "zod";

export const FORGE_NAMES = ["github", "gitea"] as const;
export const forgeNameSchema = z.enum(FORGE_NAMES);
export type ForgeName = z.infer<typeof forgeNameSchema>;

/** As people write them. */
export const FORGE_TITLES: Record<ForgeName, string> = { github: "GitHub", gitea: "Gitea" };

export function isForgeName(name: string | undefined): name is ForgeName {
  return FORGE_NAMES.some((each) => each === name);
}
