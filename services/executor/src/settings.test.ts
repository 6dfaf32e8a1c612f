import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { poolOf } from "#lifecycle";
import { defaultPolicy, parsePolicy } from "#rules";
import { DEFAULT_MAX_ROWS, runLimits, undoLimits } from "./settings.ts";

const documented = parsePolicy(/```yaml\n(.*?)```/s.exec(readFileSync("docs/execution.md", "utf8"))[1], "execution.md");

it("has the defaults that the manual shows", () => {
  expect(runLimits(defaultPolicy)).toEqual(runLimits(documented));
  expect(undoLimits(defaultPolicy)).toEqual(undoLimits(documented));
  expect(DEFAULT_MAX_ROWS).toBe(documented.settings.execution.max_rows);
});

it("gives a workspace to the pool that lists a folder above it", () => {
  const pools = ["/srv/builds", "/srv/builds/app", "/srv/builds-old"].map((path) => poolOf(documented, path));
  expect(pools).toEqual(["builders", "builders", "default"]);
});

it.each([
  ["databases: {shop: {url: 'postgres://app:pw@db/shop'}}", "leave the password out"],
  ["secrets: {api: {from_env: KEY}}", "bind it to"],
  ["secrets: {api: {from_env: KEY, programs: gh}}", "a variable or files"],
  ["servers: {notes: {}}", "either command or url"],
])("refuses %s", (settings, advice) => {
  expect(() => parsePolicy(`execution:\n  ${settings}`, "policy.yaml")).toThrow(advice);
});
