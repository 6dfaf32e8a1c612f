import { defineConfig } from "vitest/config";

/** The Python client's checks, which need environments from conda-forge. */
export default defineConfig({
  test: {
    include: ["test/python/*.check.ts"],
    globalSetup: "test/support/global-setup.ts",
    testTimeout: 180_000,
    hookTimeout: 600_000,
  },
});
