import { defineConfig } from "vitest/config";

// Most of the time goes in waiting for Gitea's queues, so the files run side by side even on few cores.
export default defineConfig({
  test: {
    include: ["test/forge/*.test.ts"],
    setupFiles: ["test/support/fresh-connections.ts"],
    testTimeout: 480_000,
    hookTimeout: 240_000,
    maxWorkers: 2,
  },
});
