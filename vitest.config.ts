import { cloudflareTest, readD1Migrations } from "@cloudflare/vitest-pool-workers";
import { defineConfig } from "vitest/config";

process.env.CLOUDFLARE_CF_FETCH_ENABLED = "false";
process.env.WRANGLER_LOG = "error";

const IN_WORKERD = "test/worker/**/*.workerd.test.ts";
const timeouts = { testTimeout: 60_000, hookTimeout: 60_000 };

export default defineConfig({
  test: {
    maxWorkers: 3,
    projects: [
      {
        test: {
          name: "node",
          include: ["test/**/*.test.ts"],
          exclude: [
            IN_WORKERD,
            "test/agents/**",
            "test/deploy/**",
            "test/browser/**",
            "test/package/**",
            "test/lfs/**",
            "test/forge/**",
            "test/sandbox/**",
          ],
          setupFiles: ["test/support/fresh-connections.ts"],
          provide: { withoutBubblewrap: true },
          expect: { poll: { timeout: 30_000 } },
          ...timeouts,
        },
      },
      {
        plugins: [
          cloudflareTest({
            wrangler: { configPath: "./wrangler.toml" },
            remoteBindings: false,
            miniflare: {
              // Objects work on after a test has ended, and with it its stand-in for `fetch`. No request leaves.
              outboundService: () => new Response("No test answers this request", { status: 503 }),
              bindings: {
                SWARMDEX_TOKEN: "test-admin-token",
                SWARMDEX_LOCAL: "true",
                SWARMDEX_LOG_LEVEL: "error",
                MIGRATIONS: await readD1Migrations("schema/migrations"),
              },
            },
          }),
        ],
        test: {
          name: "workerd",
          include: [IN_WORKERD],
          setupFiles: ["test/support/migrate.ts"],
          // Vitest ends a file only once each intercepted line is answered, and an object may be gone by then.
          disableConsoleIntercept: true,
          ...timeouts,
        },
      },
    ],
  },
});
