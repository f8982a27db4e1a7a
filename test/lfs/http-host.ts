import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { cleanEnv, folder } from "../support/files.ts";

/** Serves a bare repository through `git http-backend`, and its LFS store through the batch API. `fault` may give a status to answer with. */
export async function httpHost(bare) {
  const host = { url: "", refusesUploads: false, lfsPaths: new Set(), fault: () => null };
  const stored = (id) => `lfs/objects/${id.slice(0, 2)}/${id.slice(2, 4)}/${id}`;

  function batch({ operation, objects }, origin) {
    return objects.map(({ oid, size }) => {
      const isStored = existsSync(`${bare}/${stored(oid)}`);
      if (operation === "upload" && isStored) return { oid, size };
      if (operation === "download" && !isStored) return { oid, size, error: { code: 404, message: "No such object" } };
      return { oid, size, actions: { [operation]: { href: `${origin}/content/${oid}` } } };
    });
  }

  const server = createServer(async (request, response) => {
    const { pathname, search, origin } = new URL(request.url, host.url);
    const body = await buffer(request);
    const status = host.fault(request);
    if (status) return response.writeHead(status).end();
    if (pathname.endsWith("/objects/batch")) {
      host.lfsPaths.add(pathname);
      const asked = JSON.parse(body);
      if (asked.operation === "upload" && host.refusesUploads) return response.writeHead(403).end();
      response.writeHead(200, { "content-type": "application/vnd.git-lfs+json" });
      return response.end(JSON.stringify({ objects: batch(asked, origin) }));
    }
    if (pathname.startsWith("/content/")) {
      const file = stored(pathname.slice("/content/".length));
      if (request.method === "GET") return response.end(readFileSync(`${bare}/${file}`));
      folder({ [file]: body }, bare);
      return response.end();
    }
    const env = {
      ...cleanEnv,
      GIT_PROJECT_ROOT: bare,
      GIT_HTTP_EXPORT_ALL: "1",
      REMOTE_USER: "test",
      PATH_INFO: pathname.replace("/shop.git", ""),
      QUERY_STRING: search.slice(1),
      REQUEST_METHOD: request.method,
      CONTENT_TYPE: request.headers["content-type"],
      HTTP_CONTENT_ENCODING: request.headers["content-encoding"],
    };
    const backend = spawn("git", ["http-backend"], { env });
    backend.stdin.on("error", () => {}).end(body);
    const answer = await buffer(backend.stdout);
    const gap = answer.indexOf("\r\n\r\n");
    const headers = answer.subarray(0, gap).toString().split("\r\n");
    response.writeHead(200, Object.fromEntries(headers.map((line) => line.split(": ")))).end(answer.subarray(gap + 4));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  host.url = `http://127.0.0.1:${server.address().port}/shop.git`;
  return host;
}
