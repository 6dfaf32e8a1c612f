import { relative } from "node:path";
import { defineConfig } from "vitest/config";
import { BaseSequencer, type TestSpecification } from "vitest/node";

/** Vitest takes a file's size for its length. These take the longest, and must not be left to run alone at the end. */
const LONGEST = [
  "install",
  "released-state",
  "chaos/chaos",
  "lost-state",
  "console",
  "busy-inbox",
  "lifecycle",
  "audit-durability",
];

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
      {
        test: {
          name: "e2e",
          include: ["test/**/*.test.ts"],
          globalSetup: "test/support/global-setup.ts",
          testTimeout: 120_000,
          hookTimeout: 120_000,
        },
      },
    ],
    sequence: { sequencer: LongestFirst },
    // End-to-end tests spend about half their time waiting, so two cores carry four.
    maxWorkers: 4,
  },
});
