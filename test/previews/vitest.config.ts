import { defineConfig } from "vitest/config";

/** Previews against kube-apiserver, Helm and OpenTofu, and at sizes that are too slow for every commit. */
export default defineConfig({
  test: {
    include: ["test/previews/*.check.ts"],
    globalSetup: "test/support/global-setup.ts",
    fileParallelism: false,
    testTimeout: 300_000,
    hookTimeout: 300_000,
  },
});
