import { once } from "node:events";
import { writeFileSync } from "node:fs";
import net from "node:net";
import { execa } from "execa";
import { mint, startServer } from "./engines/swarmdex.mjs";
import { fromRoot, median, newFolder } from "./processes.mjs";

const CONNECTIONS = 16;
const LOAD_MS = 2000;
const TRADES = "database frontend security network billing search mobile compiler storage release".split(" ");

/** Each has a prompt of about 5 kB, in which many words are its own, as they are in real collections. */
export async function deployAgents({ url, adminToken }, count, edition = 1) {
  const folder = newFolder();
  for (let n = 0; n < count; n++) {
    const [trade, other] = [TRADES[n % 10], TRADES[Math.floor(n / 10) % 10]];
    const description = `Use this agent for ${trade} work on service ${n}, above all where it meets ${other}. It reviews designs, finds faults and writes the fix with its tests.`;
    const word = (line) =>
      ((n * 31 + line * 7919) % 50_000).toString(36).replace(/\d/g, (digit) => "aeiouybcdf"[digit]);
    const prompt = Array.from(
      { length: 80 },
      (_, line) => `- Check the ${word(line)} ${trade} path before you change ${other} code.`,
    );
    const header = `name: ${trade}-${n}\ndescription: ${description}\ntools: Read, Grep, Edit`;
    writeFileSync(`${folder}/${trade}-${n}.md`, `---\n${header}\n---\n${prompt.join("\n")}\nEdition ${edition}.\n`);
  }
  await execa(process.execPath, [fromRoot("bin/swarmdex.js"), "deploy", folder], {
    env: { SWARMDEX_URL: url, SWARMDEX_TOKEN: adminToken },
  });
}

/** On bare sockets, so that the server is the limit. */
async function requestsPerSecond(url, route, token) {
  const { port } = new URL(url);
  const request = `GET ${route} HTTP/1.1\r\nhost: 127.0.0.1\r\nauthorization: Bearer ${token}\r\n\r\n`;
  const deadline = performance.now() + LOAD_MS;
  let answers = 0;
  const buffer = Buffer.alloc(1 << 20);
  const converse = () => {
    let missing = 0;
    function callback(bytes) {
      if (missing === 0) {
        const [head] = buffer.toString("latin1", 0, Math.min(bytes, 1024)).split("\r\n\r\n", 1);
        const length = /^HTTP\/1.1 200.*content-length: (\d+)/is.exec(head)?.[1];
        if (!length) throw new Error(`${route} answered ${head}`);
        missing = head.length + 4 + Number(length);
      }
      missing -= bytes;
      if (missing > 0) return;
      if (performance.now() > deadline) return void socket.destroy();
      answers += 1;
      socket.write(request);
    }
    const socket = net.connect({ port: Number(port), host: "127.0.0.1", onread: { buffer, callback } });
    socket.write(request);
    return once(socket, "close");
  };
  await Promise.all(Array.from({ length: CONNECTIONS }, converse));
  return (answers * 1000) / LOAD_MS;
}

export async function* indexRate({ runs }) {
  const server = await startServer();
  try {
    await deployAgents(server, 1000);
    const token = await mint(server, ["read"]);
    const rates = { "/v1/index": [], "/healthz": [] };
    for (let round = 0; round <= runs; round++) {
      for (const [route, seen] of Object.entries(rates)) seen.push(await requestsPerSecond(server.url, route, token));
    }
    const [index, health] = Object.values(rates).map((seen) => median(seen.slice(1)));
    const rate = (value) => `${Math.round(value).toLocaleString("en-US")} a second`;
    yield [
      "Warm `/v1/index`, 1,000 agents",
      rate(index),
      `\`/healthz\`: ${rate(health)}`,
      `${(index / health).toFixed(2)} of its rate`,
    ];
  } finally {
    await server.stop();
  }
}
