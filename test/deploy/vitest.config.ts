import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/deploy/*.test.ts"],
    setupFiles: ["test/support/fresh-connections.ts"],
    testTimeout: 600_000,
    hookTimeout: 600_000,
  },
});
