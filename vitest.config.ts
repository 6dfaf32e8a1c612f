import { relative } from "node:path";
import { defineConfig } from "vitest/config";
import { BaseSequencer, type TestSpecification } from "vitest/node";

/** Vitest takes a file's size for its length. These take the longest, and must not be left to run alone at the end. */
const LONGEST = ["console", "lost-state", "released-state", "lifecycle", "previews/git", "previews/postgres", "agents"];

class LongestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const isLong = ({ moduleId }: TestSpecification): boolean =>
      LONGEST.some((name) => relative(this.ctx.config.root, moduleId) === `test/${name}.test.ts`);
    const sorted = await super.sort(files);
    return [...sorted.filter(isLong), ...sorted.filter((file) => !isLong(file))];
  }
}

/** These touch no environment, mock or engine, so they share workers. Loading the code takes longer than most of them. */
const PURE = [
  "packages/{protocol,effects,rules,lifecycle,bus}/**/!(properties|differential).test.ts",
  "packages/cli/src/commands/**/*.test.ts",
  "services/{chat,console,executor,policy}/**/*.test.ts",
  "{bench,scripts}/**/*.test.ts",
];

/** Each restarts servers, loads them, or installs the package. CI has no time for them: see `npm run test:slow`. */
const SLOW = [
  "test/{approval-faults,audit-durability,backstops,backup,busy-inbox}.test.ts",
  "test/{existing-servers,install,otlp,overload,retired-keys,chaos/chaos}.test.ts",
];

const END_TO_END = { globalSetup: "test/support/global-setup.ts", testTimeout: 120_000, hookTimeout: 120_000 };

export default defineConfig({
  test: {
    projects: [
      { test: { name: "pure", include: PURE, isolate: false, testTimeout: 60_000 } },
      {
        test: {
          name: "unit",
          include: ["{packages,services,workflows}/**/*.test.ts"],
          exclude: PURE,
          testTimeout: 60_000,
        },
      },
      { test: { name: "e2e", include: ["test/**/*.test.ts"], exclude: SLOW, ...END_TO_END } },
      { test: { name: "slow", include: SLOW, ...END_TO_END } },
    ],
    sequence: { sequencer: LongestFirst },
    // End-to-end tests spend about half their time waiting, so two cores carry three.
    maxWorkers: 3,
  },
});
