// The `origin` of a worktree: git can fetch from it and resolve a submodule's URL against it, but cannot push to it.
import path from "node:path";
import { repoKey } from "../../schema/git.ts";
import { Git } from "./git.ts";
import { localFolderOf } from "./local-repository.ts";

/** No repository can be made here. Git quotes the path when it fails, so the path gives the reason. */
const NO_PUSH = "/dev/null/an-attempt-cannot-push--the-runner-saves-its-work";

export interface Origin {
  /** It holds no credential. */
  url: string;
  /** Set if the repository is a checkout and this is its own `origin`: the branch that is the default there, or "". */
  upstreamDefault?: string;
}

/** Over http, hosts take a token as the user name or in a query. Over ssh, the user name is needed and is no secret. */
export function withoutCredentials(url: string): string {
  if (/^https?:\/\//i.test(url)) return url.replace(/^(\w+:\/\/)[^/]*@/, "$1").replace(/[?#].*/, "");
  return url.replace(/^(\w+:\/\/[^/@:]*):[^/]*@/, "$1@");
}

/** In a person's checkout, `origin/main` and a relative URL refer to that checkout's `origin`, so they do in its worktrees. */
export async function findOrigin(url: string): Promise<Origin> {
  const itself = { url: withoutCredentials(url) };
  const folder = localFolderOf(url);
  if (!folder) return itself;

  const git = new Git("/");
  const ask = async (...args: string[]): Promise<string> => (await git.ask(["-C", folder, ...args])).stdout;
  const configured = await ask("config", "--local", "remote.origin.url");
  if (!configured || (await ask("rev-parse", "--is-bare-repository")) !== "false") return itself;
  const upstream = configured.includes(":") ? configured : path.resolve(folder, configured);
  if (repoKey(upstream) === null) return itself;
  const head = await ask("symbolic-ref", "--quiet", "refs/remotes/origin/HEAD");
  return { url: withoutCredentials(upstream), upstreamDefault: head.replace("refs/remotes/origin/", "") };
}

/** The lines for a worktree's configuration. The second section stops a push that spells out the URL. */
export function originConfig({ url }: Origin): string {
  const quotedUrl = `"${url.replace(/["\\]/g, "\\$&")}"`;
  return `[remote "origin"]
url = ${quotedUrl}
pushurl = ${NO_PUSH}
fetch = +refs/heads/*:refs/remotes/origin/*
[url "${NO_PUSH}"]
pushInsteadOf = ${quotedUrl}
`;
}
