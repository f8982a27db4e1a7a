// The contract of a forge, on the stand-in for GitHub. test/forge runs it on the real Gitea.
import { git, repository } from "../support/files.ts";
import { testForgeContract } from "../support/forge-contract.ts";
import { startGithub } from "../support/github.ts";

const NAME = "acme/web";
const STATES = { reject: "CHANGES_REQUESTED", comment: "COMMENTED", pending: "PENDING" };

testForgeContract(async () => {
  const { url, checkout } = repository();
  git(checkout, "remote", "add", "origin", url);
  const github = await startGithub({ gitDir: url, shaOf: (branch) => git(checkout, "rev-parse", branch) });
  const state = github.repository(NAME);
  Object.assign(state.roles, { writer: "maintain", reader: "triage", "nobody-at-all": null });
  const pullOf = (number) => state.pulls.find((each) => each.number === number);
  const user = { id: 3, login: "reviewer", type: "User" };

  return {
    ...{ name: "github", settings: github.settings, tokenSetting: "SWARMDEX_GITHUB_TOKEN" },
    ...{ repository: NAME, cloneUrl: `https://github.com/${NAME}.git`, checkout },
    ...{ writer: "writer", reader: "reader", reviewer: user.login },
    sees() {},
    openPull(head) {
      const changes = git(url, "diff", "--name-status", "main", head).split("\n");
      const files = changes.map((line) => {
        const [filename, previous_filename] = line.split("\t").slice(1).reverse();
        return { filename, previous_filename };
      });
      return github.addPull(NAME, { head, files, diff: git(url, "diff", "main", head) }).number;
    },
    review(number, { verdict, body, dismissed, line }) {
      const { reviews, comments } = pullOf(number);
      const now = new Date().toISOString();
      const written = { user, author_association: "MEMBER" };
      reviews.push({ ...written, body, state: dismissed ? "DISMISSED" : STATES[verdict], submitted_at: now });
      if (line) comments.push({ ...written, ...line, id: comments.length + 1, line: 1, created_at: now });
    },
    closeAndDeleteBranch(number, branch) {
      pullOf(number).state = "closed";
      git(url, "branch", "-D", branch);
    },
    comment: (issue, body) => state.comments.push({ id: 1, issue, body, user, updated_at: new Date().toISOString() }),
    deleteComment(id) {
      state.comments = state.comments.filter((each) => each.id !== id);
    },
    stop: github.stop,
  };
});
