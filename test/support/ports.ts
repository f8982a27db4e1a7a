import { once } from "node:events";
import net from "node:net";

const PORTS_PER_WORKER = 500;
const FIRST = 20_000 + Number(process.env.VITEST_POOL_ID) * PORTS_PER_WORKER;
let next = Math.floor(Math.random() * PORTS_PER_WORKER);

/**
 * A port that stays free while its server restarts: the system hands out none this low for port 0, and each test
 * worker has a range of its own.
 */
export async function lastingPort() {
  for (;;) {
    const port = FIRST + (next++ % PORTS_PER_WORKER);
    const probe = net.createServer().listen(port, "127.0.0.1");
    try {
      await once(probe, "listening");
      await once(probe.close(), "close");
      return port;
    } catch (error) {
      if (error.code !== "EADDRINUSE") throw error;
    }
  }
}
