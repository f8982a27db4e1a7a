import { once } from "node:events";
import http from "node:http";
import net from "node:net";
import { onTestFinished } from "vitest";

/**
 * Stands before a test's server until the test ends. `decide` gets "METHOD /path", and gives the status of an error
 * page to answer with, or nothing to pass the request on. WebSockets always pass.
 */
export async function startGateway(target, decide) {
  const { hostname, port } = new URL(target);
  const server = http.createServer(async (request, response) => {
    const { method, url, headers } = request;
    const status = await decide(`${method} ${url.split("?")[0]}`);
    if (status) return response.writeHead(status).end("An error page");
    const onward = http.request(target + url, { method, headers }, (answer) => {
      answer.pipe(response.writeHead(answer.statusCode, answer.headers));
    });
    request.pipe(onward.on("error", () => response.destroy()));
  });
  server.on("upgrade", ({ url, headers }, socket) => {
    const onward = net.connect(Number(port), hostname);
    const lines = Object.entries(headers).map(([name, value]) => `${name}: ${value}\r\n`);
    onward.write(`GET ${url} HTTP/1.1\r\n${lines.join("")}\r\n`);
    socket.on("error", () => onward.destroy());
    onward.on("error", () => socket.destroy());
    socket.pipe(onward).pipe(socket);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  return { url: `http://127.0.0.1:${server.address().port}` };
}
