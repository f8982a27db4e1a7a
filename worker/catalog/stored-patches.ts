// The diff of two stored versions of a layer.
import { addPatches, type Side } from "../../formats/patches.ts";
import type { Change } from "../../schema/catalog/changes.ts";
import type { Env } from "../env.ts";
import type { ManifestEntry } from "./manifest.ts";
import { listSkillFiles, readSkillFile } from "./skill-files.ts";
import { locateTexts, readPackedText } from "./texts.ts";
import { skillRefIn } from "./view.ts";

export async function addStoredPatches(
  env: Env,
  changes: readonly Change[],
  versions: Record<Side, readonly ManifestEntry[]>,
): Promise<void> {
  const parts = changes.flatMap((change) => change.parts ?? []);
  const places = await locateTexts(
    env,
    parts.flatMap(({ before, after }) => [before, after].flatMap((hash) => hash ?? [])),
  );
  await addPatches(changes, {
    async text(_, hash) {
      const place = places.get(hash);
      return place ? readPackedText(env, place) : null;
    },
    files: (name, side) => listSkillFiles(env, skillRefIn(versions[side], name)),
    file: (name, side, path) => readSkillFile(env, skillRefIn(versions[side], name), path),
  });
}
