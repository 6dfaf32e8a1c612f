import { defineConfig } from "vitest/config";

/** `npm run test:deploy`: this folder's tests, with those that are too slow for `npm test`. */
export default defineConfig({
  test: {
    include: ["test/deploy/*.{test,slow}.ts"],
    globalSetup: "test/support/global-setup.ts",
    testTimeout: 300_000,
    hookTimeout: 300_000,
    maxWorkers: 1,
  },
});
