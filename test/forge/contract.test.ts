// The contract of a forge, on the real Gitea, with a token that can only write.
import { git } from "../support/files.ts";
import { testForgeContract } from "../support/forge-contract.ts";
import { eventually, startGitea } from "./gitea.ts";

const EVENTS = { reject: "REQUEST_CHANGES", comment: "COMMENT", pending: "PENDING" };

testForgeContract(async () => {
  const gitea = await startGitea();
  const [owner, writer, reader] = [await gitea.user("acme"), await gitea.user("writer"), await gitea.user("reader")];
  const bot = await gitea.user("swarmdex", ["write:issue", "write:repository", "read:user"]);
  const { fullName, cloneUrl, route, checkout, invite } = await gitea.repository(owner, "web");
  await invite(bot, "write");
  await invite(writer, "write");
  await invite(reader, "read");
  const sees = (branch) => eventually(() => owner.get(`${route}/branches/${branch}`));

  return {
    name: "gitea",
    settings: { SWARMDEX_GITEA_URL: `${gitea.url}/`, SWARMDEX_GITEA_TOKEN: bot.token },
    tokenSetting: "SWARMDEX_GITEA_TOKEN",
    ...{ repository: fullName, cloneUrl, checkout },
    ...{ writer: writer.login, reader: reader.login, reviewer: owner.login },
    sees,
    async openPull(head) {
      await sees(head);
      return (await writer.api("POST", `${route}/pulls`, { head, base: "main", title: "A change" })).number;
    },
    async review(number, { verdict, body, dismissed, line }) {
      const reviews = `${route}/pulls/${number}/reviews`;
      const comments = line && [{ path: line.path, body: line.body, new_position: 1 }];
      const { id } = await owner.api("POST", reviews, { event: EVENTS[verdict], body, comments });
      if (dismissed) await owner.api("POST", `${reviews}/${id}/dismissals`, { message: "" });
      if (!line?.resolved) return;
      // The API can neither reply to a thread nor resolve it.
      const [first] = await owner.get(`${reviews}/${id}/comments`);
      const submit = await gitea.browser(owner);
      const reply = { origin: "timeline", side: "proposed", line: 1, path: line.path, content: "Thanks", reply: id };
      await submit(`/${fullName}/pulls/${number}/files/reviews/comments`, { ...reply, single_review: true });
      const resolve = { origin: "timeline", action: "Resolve", comment_id: first.id };
      await submit(`/${fullName}/issues/resolve_conversation`, resolve);
    },
    async closeAndDeleteBranch(number, branch) {
      await owner.api("PATCH", `${route}/pulls/${number}`, { state: "closed" });
      git(checkout, "push", "origin", `:${branch}`);
    },
    comment: (number, body) => reader.api("POST", `${route}/issues/${number}/comments`, { body }),
    deleteComment: (id) => owner.api("DELETE", `${route}/issues/comments/${id}`),
    stop: gitea.stop,
  };
});
