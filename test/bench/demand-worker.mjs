// The built Worker, with a route that gives a pool the notices of swarms that wait.
import product from "../../dist/worker/index.js";

export * from "../../dist/worker/index.js";

export default {
  async fetch(request, env, ctx) {
    if (new URL(request.url).pathname !== "/notices") return product.fetch(request, env, ctx);
    const { pool, notices } = await request.json();
    await Promise.all(notices.map((notice) => env.POOLS.getByName(pool).notify(notice)));
    return new Response(null, { status: 204 });
  },
};
