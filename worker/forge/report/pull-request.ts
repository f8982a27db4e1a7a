import { z } from "zod";
import { marker } from "../markers.ts";
import type { ReportSync } from "./report.ts";
import { pullRequestText } from "./texts.ts";
import { write } from "./write.ts";

const PULLS = "/repos/{owner}/{repo}/pulls";
const pullSchema = z.object({ number: z.int(), html_url: z.url(), state: z.string(), body: z.string().nullable() });

export async function publishPullRequest(sync: ReportSync): Promise<null> {
  const { swarm, target, github, report } = sync;
  if (!target.pull_request || swarm.status !== "completed" || !swarm.branch || report.pull.found) return null;
  const mark = marker(report.pull.nonce);
  const isOwn = ({ body }: z.infer<typeof pullSchema>): boolean => body?.startsWith(mark) ?? false;
  // Closed ones too: one whose answer was lost may have been merged since.
  const filter = { head: `${github.owner}:${swarm.branch}`, state: "all", per_page: 100 };
  const known = await github.call(`GET ${PULLS}`, filter, z.array(pullSchema));
  let pull = known.find((each) => each.state === "open") ?? known.find(isOwn);
  if (!pull) {
    const { base, closes } = target.pull_request;
    const { title, body } = pullRequestText(swarm, closes);
    pull = await write(
      sync,
      `POST ${PULLS}`,
      { title, body: `${mark}\n${body}`, head: swarm.branch, base },
      pullSchema,
    );
  }
  report.pull.found = { number: pull.number, url: pull.html_url, opened: isOwn(pull) };
  return null;
}
