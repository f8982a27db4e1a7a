// The files of an agent's skills, as one more tree that the edge's tools can list and read.

import { SKILL_FILE } from "../../schema/catalog/paths.ts";
import { LIMITS } from "../../schema/limits.ts";
import { skillFolderName } from "../../schema/runner/skill-folders.ts";
import { messageOf } from "../../schema/text.ts";
import { readText } from "../catalog/contents.ts";
import { listSkillFiles, readSkillFile } from "../catalog/skill-files.ts";
import { objectNamed } from "../durable/retry.ts";
import type { Env } from "../env.ts";
import { parseAttemptId } from "../exchange.ts";
import type { FileText } from "../forge/forge.ts";
import type { Listing } from "../forge/snapshot.ts";
import { EdgeError } from "./error.ts";

/** The folder that holds the skills' folders. An agent is told of it with a leading slash. */
export const SKILLS_FOLDER = "swarmdex-skills";

interface Entry {
  size: number;
  load(): Promise<FileText>;
}

/** Only `EdgeError` is thrown. */
export class SkillFiles {
  #entries: Promise<Map<string, Entry>> | undefined;

  constructor(
    private readonly env: Env,
    private readonly attemptId: string,
  ) {}

  async list(): Promise<Listing> {
    const files = Array.from(await this.#open(), ([path, { size }]) => ({ path, size }));
    return { files, truncated: false };
  }

  async read(paths: readonly string[]): Promise<Map<string, FileText>> {
    const entries = await this.#open();
    const found = new Map<string, FileText>();
    // One at a time, because each may bring a whole pack into memory.
    for (const path of paths) {
      const entry = entries.get(path);
      if (!entry) continue;
      const isLarge = entry.size > LIMITS.fileBytes;
      found.set(path, isLarge ? { text: null, why: "large" } : await entry.load().catch(throwOutage));
    }
    return found;
  }

  #open(): Promise<Map<string, Entry>> {
    this.#entries ??= findEntries(this.env, this.attemptId).catch(throwOutage);
    return this.#entries;
  }
}

async function findEntries(env: Env, attemptId: string): Promise<Map<string, Entry>> {
  const address = parseAttemptId(attemptId);
  const running = address && (await objectNamed(env.SWARMS, address.swarm).skillsOfAttempt(address.ticket));
  if (!running) throw new Error("the attempt has ended");
  const entries = new Map<string, Entry>();
  for (const [position, skill] of running.skills.entries()) {
    if (!skill.folder) continue;
    const folder = `${SKILLS_FOLDER}/${skillFolderName(skill, position)}`;
    const loadText = async (): Promise<FileText> => ({ text: await readText(env, skill.text) });
    entries.set(`${folder}/${SKILL_FILE}`, { size: skill.text.bytes, load: loadText });
    for (const { path, size } of await listSkillFiles(env, skill)) {
      entries.set(`${folder}/${path}`, { size, load: () => readSkillFile(env, skill, path).then(toContent) });
    }
  }
  return entries;
}

/** As git does, it takes a file with a NUL byte for binary. */
function toContent(bytes: Uint8Array): FileText {
  return bytes.includes(0) ? { text: null, why: "binary" } : { text: new TextDecoder().decode(bytes) };
}

function throwOutage(error: unknown): never {
  throw new EdgeError(`The files of the agent's skills could not be read: ${messageOf(error)}`, true);
}
