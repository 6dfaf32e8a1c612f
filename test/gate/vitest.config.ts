import { defineConfig } from "vitest/config";

// The files share one network namespace, and so its ports.
export default defineConfig({
  test: { include: ["test/gate/*.check.ts"], testTimeout: 90_000, hookTimeout: 90_000, maxWorkers: 1, isolate: false },
});
