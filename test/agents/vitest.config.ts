import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/agents/*.test.ts"],
    setupFiles: ["test/support/fresh-connections.ts"],
    testTimeout: 90_000,
    hookTimeout: 90_000,
    maxConcurrency: 4,
  },
});
