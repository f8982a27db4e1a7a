// The git host of the chaos run: git's own HTTP backend, which can be taken down.
import { spawn } from "node:child_process";
import { once } from "node:events";
import http from "node:http";
import { buffer } from "node:stream/consumers";

async function serveGit(root, request, response) {
  const { pathname, search } = new URL(request.url, "http://host");
  const body = await buffer(request);
  const backend = spawn("git", ["http-backend"], {
    stdio: ["pipe", "pipe", "ignore"],
    env: {
      ...{ PATH: process.env.PATH, GIT_PROJECT_ROOT: root, GIT_HTTP_EXPORT_ALL: "1", REMOTE_USER: "chaos" },
      ...{ REQUEST_METHOD: request.method, PATH_INFO: pathname, QUERY_STRING: search.slice(1) },
      CONTENT_TYPE: request.headers["content-type"],
      HTTP_CONTENT_ENCODING: request.headers["content-encoding"],
      HTTP_GIT_PROTOCOL: request.headers["git-protocol"],
    },
  });
  backend.stdin.on("error", () => {}).end(body);
  const answer = await buffer(backend.stdout);
  const headEnd = answer.indexOf("\r\n\r\n");
  const lines = answer.toString("latin1", 0, headEnd).split("\r\n");
  const { Status = "200", ...headers } = Object.fromEntries(lines.map((line) => line.split(": ")));
  response.writeHead(Number.parseInt(Status, 10), headers).end(answer.subarray(headEnd + 4));
}

/** Serves the repositories in `root`. While `isDown`, it answers 503 and drops the connection by turns. */
export async function startGitHost(root, port) {
  const host = { isDown: false, refusals: 0 };
  const server = http.createServer((request, response) => {
    if (!host.isDown) return serveGit(root, request, response).catch(() => response.destroy());
    host.refusals += 1;
    return host.refusals % 2 ? response.writeHead(503).end() : response.destroy();
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  return host;
}
