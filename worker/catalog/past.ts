// The catalog as it was. A list's `version` is a hash of its layers' manifests, so it is found by going back through
// their deploys. Nothing is stored when a list is given, and only the reader's own layers are searched.
import type { Env } from "../env.ts";
import { HttpProblem } from "../http/problem.ts";
import { logError } from "../log.ts";
import { catalogUnavailable, freshHeads } from "../mirror/current.ts";
import { readHistory } from "../mirror/history.ts";
import { ImmutableCache } from "./cache.ts";
import { type Pointer, pointersIn } from "./pointers.ts";
import { versionOf } from "./view.ts";

/** Longer than a list can be cached. After it, what was published by mistake is out of the public's reach. */
const PUBLIC_GRACE_MS = 10 * 60_000;
const STATE_BYTES = 500;

interface State {
  pointers: readonly Pointer[];
  /** When it last stopped being current. */
  replacedAt: number;
}

const timelines = new ImmutableCache<Map<string, State>>((states) => STATE_BYTES * states.size);

/** By version, newest first. A pointer without a manifest has no past. */
function statesUpTo(env: Env, current: readonly Pointer[]): Promise<Map<string, State>> {
  return timelines.get(JSON.stringify(current), async () => {
    const histories = current.map(async ({ layer, sequence, manifest }, slot) => {
      const history = manifest ? await readHistory(env, layer, { sequence, manifest }) : [];
      return history.map((deploy, index) => {
        const before = { layer, sequence: deploy.sequence - 1, manifest: history[index + 1]?.manifest ?? null };
        return { ...deploy, slot, before };
      });
    });
    const deploys = (await Promise.all(histories)).flat().sort((a, b) => b.position - a.position);
    let pointers = current;
    const states = new Map([[await versionOf(pointers), { pointers, replacedAt: Number.POSITIVE_INFINITY }]]);
    for (const { slot, before, created_at } of deploys) {
      const isPastHistory = before.sequence > 0 && before.manifest === null;
      if (isPastHistory) break;
      pointers = pointers.with(slot, before);
      const version = await versionOf(pointers);
      if (!states.has(version)) states.set(version, { pointers, replacedAt: created_at });
    }
    return states;
  });
}

const isStillPublic = ({ replacedAt }: State): boolean => Date.now() - replacedAt < PUBLIC_GRACE_MS;

/** `visible` blanks the layers that the reader may not see. */
export async function pointersAt(
  env: Env,
  current: readonly Pointer[],
  { version, anonymous, visible }: { version: string; anonymous?: boolean; visible: (pointer: Pointer) => Pointer },
): Promise<readonly Pointer[]> {
  let state: State | undefined;
  try {
    state = (await statesUpTo(env, current)).get(version);
    if (!state) {
      // It may come from a deploy that KV has not brought here yet.
      const newest = pointersIn(
        await freshHeads(env),
        current.map(({ layer }) => layer),
      );
      state = (await statesUpTo(env, newest.map(visible))).get(version);
    }
  } catch (error) {
    logError("catalog_history_failed", error);
    throw catalogUnavailable();
  }
  if (state && (!anonymous || isStillPublic(state))) return state.pointers;
  const reach = anonymous
    ? ` Without a token, a version lasts ${PUBLIC_GRACE_MS / 60_000} minutes past the next deploy.`
    : "";
  const detail = `This user's and project's catalog has no version ${version}.${reach} List again, and use that list's \`version\``;
  throw new HttpProblem(404, "unknown_version", detail);
}

/** The manifests that public links may still lead to, besides the current ones. Newest first. */
export async function manifestsInGrace(env: Env, current: readonly Pointer[]): Promise<string[]> {
  const states = [...(await statesUpTo(env, current)).values()].filter(isStillPublic);
  const manifests = new Set(states.flatMap(({ pointers }) => pointers.flatMap(({ manifest }) => manifest ?? [])));
  return [...manifests].filter((manifest) => !current.some((pointer) => pointer.manifest === manifest));
}
