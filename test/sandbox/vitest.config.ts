import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/sandbox/*.test.ts"],
    setupFiles: ["test/support/fresh-connections.ts"],
    testTimeout: 60_000,
    hookTimeout: 60_000,
  },
});
