import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    projects: [
      { test: { name: "unit", include: ["{packages,services,workflows,bench}/**/*.test.ts"], testTimeout: 60_000 } },
      {
        test: {
          name: "e2e",
          include: ["test/**/*.test.ts"],
          exclude: process.env.CHAOS_SIZE ? [] : ["test/chaos/**"],
          globalSetup: "test/support/global-setup.ts",
          testTimeout: 120_000,
          hookTimeout: 120_000,
        },
      },
    ],
    // End-to-end tests spend about half their time waiting, so two cores carry three.
    maxWorkers: 3,
  },
});
