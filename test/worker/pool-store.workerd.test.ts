import { runInDurableObject } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { expect, test } from "vitest";
import { freeSlot, indexPool, queueReport, saveLease } from "../../worker/pool/rules/state.ts";
import { PoolStore } from "../../worker/pool/store.ts";

const withStorage = (work) =>
  runInDurableObject(env.POOLS.getByName(crypto.randomUUID()), (_, { storage }) => work(storage));

test("a pool in format 1 opens with its runners, which get their full time before they expire", () =>
  withStorage((storage) => {
    const unreachable = { retry_at: 5, reason: "it refused" };
    storage.kv.put("head", { format: 1, serial: 7 });
    storage.kv.put("runners:default.box", { id: "default.box", seen_at: 1, trouble: unreachable });
    const stored = new PoolStore(storage).load();
    expect(stored.serial).toBe(7);
    expect(stored.runners).toEqual([{ id: "default.box", seen_at: 1, unreachable, expires_at: expect.any(Number) }]);
    expect(stored.runners[0].expires_at).toBeGreaterThan(Date.now());
    expect(new PoolStore(storage).load()).toEqual(stored);
  }));

test("a result that is longer than a row is kept whole, and removed whole", () =>
  withStorage((storage) => {
    const store = new PoolStore(storage);
    const pool = indexPool(store.load(), 60_000, 0);
    const report = {
      id: 1,
      swarm: "a",
      result: { ticket: 1, runner: "box", result: { result: "a😀".repeat(800_000) } },
    };
    queueReport(pool, report);
    store.save(pool);
    expect(JSON.stringify(store.load().reports) === JSON.stringify([report])).toBe(true);
    pool.reports.remove(1);
    store.save(pool);
    expect([...storage.kv.list()].map(([key]) => key)).toEqual(["head"]);
  }));

const leaseWith = (ticket) => ({ ticket, swarm: "a", runner: "box", phase: "held", silence: { at: 9 }, timeout: null });
const byTicket = (leases) => leases.toSorted((a, b) => a.ticket - b.ticket);
const keysIn = (storage) => [...storage.kv.list()].map(([key]) => key);

test("a pool in format 1 opens with its leases", () =>
  withStorage((storage) => {
    const leases = [1, 31, 32, 700].map(leaseWith);
    storage.kv.put("head", { format: 1, serial: 700 });
    for (const lease of leases) storage.kv.put(`leases:${lease.ticket}`, lease);
    expect(byTicket(new PoolStore(storage).load().leases)).toEqual(leases);
    expect(keysIn(storage)).toEqual(["head", "lease_pages:0", "lease_pages:1", "lease_pages:21"]);
  }));

test("leases share rows, and a row goes with its last lease", () =>
  withStorage((storage) => {
    const store = new PoolStore(storage);
    const pool = indexPool(store.load(), 60_000, 0);
    const leases = Array.from({ length: 100 }, (_, index) => leaseWith(index + 1));
    for (const lease of leases) saveLease(pool, lease);
    store.save(pool);
    expect(byTicket(store.load().leases)).toEqual(leases);
    expect(keysIn(storage)).toHaveLength(5);
    const kept = leases[40];
    for (const lease of leases) if (lease !== kept) freeSlot(pool, lease);
    store.save(pool);
    expect([store.load().leases, keysIn(storage)]).toEqual([[kept], ["head", "lease_pages:1"]]);
  }));
