// A runner that speaks the protocol and does nothing, or for `sleep N` waits. For `seq N` it outputs those numbers.
import { createHmac, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import http from "node:http";
import { text } from "node:stream/consumers";
import { serveLedger } from "../processes.mjs";
import { call } from "./http.mjs";

const { url, token } = JSON.parse(process.argv[2]);
const [ledger, results, active] = [[], [], new Set()];
let reporting = false;

async function report() {
  if (reporting) return;
  reporting = true;
  do {
    const batch = results.splice(0, 1000);
    for (const { attempt_id } of batch) active.delete(attempt_id);
    const body = JSON.stringify({ active: [...active], results: batch });
    await call("POST", `${url}/v1/runners/${credentials.id}/reports`, credentials.token, body);
  } while (results.length > 0);
  reporting = false;
}

function isSigned({ headers }, body) {
  const signed = `${headers["webhook-id"]}.${headers["webhook-timestamp"]}.${body}`;
  const expected = createHmac("sha256", key).update(signed).digest();
  return timingSafeEqual(expected, Buffer.from(headers["webhook-signature"].slice("v1,".length), "base64"));
}

function outputsOf({ run }) {
  const length = /^seq (\d+)$/.exec(run)?.[1];
  return length && { numbers: Array.from({ length: Number(length) }, (_, index) => String(index + 1)) };
}

const server = http.createServer({ keepAliveTimeout: 120_000 }, async (request, response) => {
  const body = await text(request);
  if (!isSigned(request, body)) throw new Error("A delivery's signature is wrong");
  response.writeHead(204).end();
  for (const { attempt_id, swarm_id, subtask } of JSON.parse(body).data.start) {
    ledger.push([swarm_id, subtask.id]);
    active.add(attempt_id);
    const finish = () => results.push({ attempt_id, success: true, outputs: outputsOf(subtask) });
    const seconds = /^sleep (\S+)$/.exec(subtask.run)?.[1];
    if (seconds) setTimeout(() => finish() && report(), seconds * 1000);
    else finish();
  }
  if (results.length > 0) void report();
});
await once(server.listen(0, "127.0.0.1"), "listening");

const registration = {
  name: "noop",
  url: `http://127.0.0.1:${server.address().port}/`,
  protocol: 2,
  capacity: 1000,
  executors: ["command"],
};
const credentials = JSON.parse(await call("POST", `${url}/v1/runners`, token, JSON.stringify(registration)));
const key = Buffer.from(credentials.secret.slice("whsec_".length), "base64");
setInterval(report, (credentials.lease_seconds * 1000) / 4);
serveLedger(ledger);
