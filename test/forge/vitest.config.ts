import { defineConfig } from "vitest/config";

export default defineConfig({
  test: { include: ["test/forge/*.test.ts"], testTimeout: 480_000, hookTimeout: 240_000 },
});
