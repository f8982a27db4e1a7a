import { expect, test } from "vitest";
import { Connection } from "../../client/connection.ts";

test.each(["swarms.example", "localhost:8787"])("the address %j is refused at once", (url) => {
  expect(() => new Connection(url, "token")).toThrow(/must start with http/);
});

test.each(["secret\npart", "secret\u200b", "secret part"])("the token %j is refused, and not shown", (token) => {
  expect(() => new Connection("https://swarms.example", token)).toThrow(
    /^A token has no spaces, and only ASCII characters$/,
  );
});

test("a token that was read with its line break is sent without it", () => {
  expect(new Connection("https://swarms.example", "secret\n").token).toBe("secret");
});

test("an abort ends the wait for a rate limit", async () => {
  const controller = new AbortController();
  const problem = { type: "about:blank", title: "Too many", status: 429, code: "rate_limited", detail: "Wait" };
  const fetch = async (_url, { signal }) => {
    signal.throwIfAborted();
    setTimeout(() => controller.abort());
    return Response.json(problem, { status: 429, headers: { "retry-after": "3600" } });
  };
  const connection = new Connection("https://swarms.example", "token", { fetch });
  await expect(connection.revalidate("/v1/index", undefined, { signal: controller.signal })).rejects.toThrow(/abort/);
});
