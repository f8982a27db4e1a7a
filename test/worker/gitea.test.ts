// Gitea's settings, a proxy's rate limit, and the translation of its events. test/forge has the real server's.
import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished, test, vi } from "vitest";
import { givenSettings } from "../../cli/cloudflare/settings.ts";
import { settingsFromEnv } from "../../cli/serve/settings.ts";
import { settingsSchema } from "../../schema/settings.ts";
import { identifyEvent } from "../../worker/forge/events/identity.ts";
import { readForgeEvent } from "../../worker/forge/events/payload.ts";
import { GiteaClient } from "../../worker/forge/gitea/client.ts";
import { translateEvent } from "../../worker/forge/gitea/events.ts";

const repository = { full_name: "acme/web", owner: { login: "acme" } };
const approval = (number) => ({
  name: "pull_request_approved",
  payload: {
    action: "reviewed",
    repository,
    sender: { id: 7, login: "ada" },
    pull_request: { number, updated_at: "2026-01-01T00:00:00Z", head: { label: "topic", ref: "refs/pull/1/head" } },
    review: { type: "pull_request_review_approved", content: "" },
  },
});

test("serve and a deploy to Cloudflare pass the three settings on", () => {
  const settings = {
    SWARMDEX_GITEA_URL: "https://example.com/git/",
    SWARMDEX_GITEA_TOKEN: "a-token",
    SWARMDEX_GITEA_WEBHOOK_SECRET: "a-secret",
  };
  for (const [name, value] of Object.entries(settings)) vi.stubEnv(name, value);
  onTestFinished(() => vi.unstubAllEnvs());
  expect(settingsFromEnv()).toMatchObject(settings);
  expect(givenSettings()).toMatchObject(settings);
});

test.each(["git.example.com", "https://git.example.com/api/v1", "https://me:secret@git.example.com"])(
  "%s is refused as the server's address",
  (SWARMDEX_GITEA_URL) => expect(settingsSchema.safeParse({ SWARMDEX_GITEA_URL }).success).toBe(false),
);

test.each([
  ["300", 300],
  ["soon", 60],
  ["999999", 3660],
])("a proxy's 429 with Retry-After: %s pauses calls for %i s", async (header, seconds) => {
  const proxy = createServer((_, response) => response.writeHead(429, { "retry-after": header }).end());
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => proxy.close());
  vi.setSystemTime(0);
  onTestFinished(() => vi.useRealTimers());
  const env = { SWARMDEX_GITEA_URL: `http://127.0.0.1:${proxy.address().port}`, SWARMDEX_GITEA_TOKEN: "a-token" };
  await expect(new GiteaClient(env, "acme/web").textStart({ path: "/version" }, 100)).rejects.toMatchObject({
    retryable: true,
    retryAt: seconds * 1000,
  });
});

test("a translated event is not changed by another translation", () => {
  const translated = translateEvent(approval(1));
  expect(translated).toMatchObject({
    name: "pull_request_review",
    payload: { action: "submitted", review: { state: "approved" }, pull_request: { head: { ref: "topic" } } },
  });
  expect(translateEvent(translated)).toEqual(translated);
});

test("two approvals in one second are two events", () => {
  const [one, other] = [1, 2].map((number) => {
    const { name, payload } = translateEvent(approval(number));
    return identifyEvent(readForgeEvent(name, payload), payload, null);
  });
  expect(one).not.toBe(other);
});

test("a rank in a payload is not believed, and Gitea Actions are a bot", () => {
  const comment = { user: { login: "ada" }, author_association: "OWNER" };
  const sender = { id: -2, login: "gitea-actions" };
  const { payload } = translateEvent({ name: "issue_comment", payload: { repository, comment, sender } });
  expect(payload).toMatchObject({ comment: { author_association: "NONE" }, sender: { type: "Bot" } });
});
