// Runs the forges' code in workerd, for tests whose forge is started from Node.
import { build } from "esbuild";
import { Miniflare } from "miniflare";
import bindings from "../../dist/worker/bindings.json";

// Bytes and maps cross as plain arrays, and a list is read to its end.
const WORKER = `
import { forgeNamed } from "./worker/forge/registry.ts";
const plain = (_, value) => (value instanceof Map || value instanceof Uint8Array ? [...value] : value);
export default {
  async fetch(request) {
    const { name, settings, repository, method, args } = await request.json();
    const forge = forgeNamed(name);
    const opened = forge.open(settings, { repository, installation: null });
    try {
      const given = await (method === "repositoryAt" ? forge.repositoryAt(settings, ...args) : opened[method](...args));
      const value = given?.[Symbol.asyncIterator] ? await Array.fromAsync(given) : given;
      return new Response(JSON.stringify({ value, requests: opened.requests, limits: forge.batchLimits }, plain));
    } catch (error) {
      return Response.json({ error: { ...error, message: error.message } });
    }
  },
};`;

export async function startForgeCalls() {
  const { outputFiles } = await build({
    stdin: { contents: WORKER, resolveDir: "." },
    bundle: true,
    write: false,
    format: "esm",
    conditions: ["workerd"],
    external: ["node:*", "cloudflare:*"],
  });
  const { compatibilityDate, compatibilityFlags } = bindings;
  const modules = [{ type: "ESModule", path: "worker.js", contents: outputFiles[0].text }];
  const workerd = new Miniflare({ modules, compatibilityDate, compatibilityFlags, cf: false });

  /** A `ForgeRepository` whose lists are arrays. `last` tells of the latest call: its `requests` and the batch `limits`. */
  function open(name, settings, repository) {
    const last = {};
    async function call(method, ...args) {
      const body = JSON.stringify({ name, settings, repository, method, args });
      const response = await workerd.dispatchFetch("http://forge/", { method: "POST", body });
      const { error, value, ...counts } = await response.json();
      if (error) throw Object.assign(new Error(), error);
      Object.assign(last, counts);
      return value;
    }
    return new Proxy({}, { get: (_, method) => (method === "last" ? last : call.bind(null, method)) });
  }
  return { open, stop: () => workerd.dispose() };
}
