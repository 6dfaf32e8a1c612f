import { relative } from "node:path";
import { defineConfig } from "vitest/config";
import { BaseSequencer, type TestSpecification } from "vitest/node";

/** Vitest takes a file's size for its length. These take the longest, and must not be left to run alone at the end. */
const LONGEST = ["console", "keep", "agents", "elevation", "released-state"];

class LongestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const isLong = ({ moduleId }: TestSpecification): boolean =>
      LONGEST.some((name) => relative(this.ctx.config.root, moduleId) === `test/${name}.test.ts`);
    const sorted = await super.sort(files);
    return [...sorted.filter(isLong), ...sorted.filter((file) => !isLong(file))];
  }
}

/** Loading the code takes longer than most files' tests, so files share workers. */
const SHARING = { isolate: false, setupFiles: "test/support/shared-worker.ts" };

/** These replace a module, or load an engine of which a process can have only one. */
const ISOLATED = ["packages/facts/src/knowing-less.test.ts", "{services/audit,workflows}/**/*.test.ts"];

/** Each restarts servers, loads them, or installs the package. CI has no time for them: see `npm run test:slow`. */
const SLOW = [
  "test/{approval-faults,audit-durability,backstops,backup,busy-inbox}.test.ts",
  "test/{existing-servers,install,known-history,lost-state,otlp,overload,retired-keys,chaos/chaos}.test.ts",
  "test/{lifecycle,previews/git,previews/postgres}.test.ts",
];

const END_TO_END = { globalSetup: "test/support/global-setup.ts", testTimeout: 120_000, hookTimeout: 120_000 };

/** Services that live for half a minute never repay V8's optimising compiler. The slow tests run them with it. */
const UNOPTIMISED = { TEST_SERVICE_FLAGS: "--no-opt" };

export default defineConfig({
  test: {
    projects: [
      {
        test: {
          name: "e2e",
          include: ["test/**/*.test.ts"],
          exclude: SLOW,
          env: UNOPTIMISED,
          ...END_TO_END,
          ...SHARING,
        },
      },
      {
        test: {
          name: "unit",
          include: ["{packages,services,bench,scripts}/**/*.test.ts"],
          exclude: ISOLATED,
          testTimeout: 60_000,
          ...SHARING,
        },
      },
      { test: { name: "isolated", include: ISOLATED, testTimeout: 60_000 } },
      { test: { name: "slow", include: SLOW, ...END_TO_END } },
    ],
    sequence: { sequencer: LongestFirst },
    // Three fill two cores. More only make each test's servers live, and use the cores, for longer.
    maxWorkers: 3,
  },
});
