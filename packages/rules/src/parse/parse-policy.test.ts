import { build } from "esbuild";
import { expect, test } from "vitest";
import { defaultPolicy, parseCases, parsePolicy } from "../index.ts";

const CLEAN = "mode: read_only\npolicies:\n  api: { read: allow }\nlimits:\n  maxIterations: 50\n  maxRuntime: 600\n";
const hashOf = (text) => parsePolicy(text, "p.yaml").hash;

test.each([
  ["a byte order mark and CRLF", `\uFEFF${CLEAN.replaceAll("\n", "\r\n")}`],
  ["capitals and hyphens", CLEAN.replace("allow", "Allow").replace("read_only", "Read-Only")],
  ["a quoted number", CLEAN.replace("50", '"50"')],
  ...["10m", "10 minutes", "9m 60s"].map((duration) => [duration, CLEAN.replace("600", duration)]),
  ["no-break spaces", CLEAN.replaceAll("  ", "\u00A0\u00A0")],
  ["document markers and comments", `# ours\n---\n${CLEAN}---\n`],
  ["spec", `kind: Policy\nspec:\n${CLEAN.replace(/^(?=.)/gm, "  ")}`],
  ["JSON with tabs", JSON.stringify(parsePolicy(CLEAN, "p.yaml").settings, null, "\t")],
])("a file with %s is the same policy", (_name, text) => {
  expect(hashOf(text)).toBe(hashOf(CLEAN));
});

test.each(["{}", "# Nothing is set.\n{}\n", "spec: {}"])("%j is the default policy", (text) => {
  expect(hashOf(text)).toBe(defaultPolicy.hash);
});

test.each([
  "",
  " \n\r\n",
  "\uFEFF",
  "# nothing\n",
  "---\n",
  "null",
  "rules:",
  "version: 1\nsafety:\n  # le",
  "kind: Policy\nspec:\n",
  "spec:\n  rules:\n",
])("%j is a failed save, and not the default policy", (text) => {
  expect(() => hashOf(text)).toThrow(": This file sets nothing");
});

const rule = (more) => `rules:\n  - id: a\n    verdict: block\n    ${more}\n`;

test.each([
  ["saftey: {}", '1:1: Unknown key "saftey". Did you mean "safety"?'],
  [
    "spec:\n  limits:\n    max_iterations: 5",
    '3:5: Unknown key "max_iterations" in limits. Did you mean "maxIterations"?',
  ],
  ["level: strict", 'It belongs under "safety".'],
  ["policies:\n  api: { read: alow }", '2:16: policies.api.read cannot be "alow". Did you mean "allow"?'],
  ["policies: { guard: { tamper: allow } }", "Use one of: block."],
  ["mode: ci\nmode: full", "2:1: This key is set twice."],
  ["mode: ci\nspec: { mode: full }", "1:1: mode is also set under spec."],
  ["mode: ci\n---\nmode: full", "A second document starts here."],
  ["safety:\n\tlevel: strict", "2:1: YAML does not allow tabs"],
  ["allowed_hosts:", "1:1: allowed_hosts: use a list"],
  ["blocked_hosts: https://example.com", "use a host name alone"],
  ["blocked_commands: git push | sh", "write one command"],
  ["limits: { maxRuntime: 10 fortnights }", "use a duration"],
  ['limits: { maxIterations: "1,000" }', "use a whole number"],
  ["limits: { rates: [{ per: 1h }] }", "set either max or maxCost"],
  ["workspace: { folders: [/home/ada/] }", "cannot be a workspace"],
  ["windows: { w: { time_zone: Mars/Base, days: mon } }", "use a time zone"],
  ["```yaml\nmode: ci\n```", "1:1: Remove this ``` line."],
  ["version: 2", "reads version 1"],
  ["agents: { __proto__: { mode: ci } }", "__proto__ cannot be a key"],
  ["m\0o\0d\0e\0", "Save the file as UTF-8"],
  [rule("match: { target: *.pem }"), "4:22: A value that starts with * needs quotes."],
  [rule("match: { target: “src” }"), "curly quotes"],
  [rule('match: { target: "v[0-9]" }'), "a pattern may use * and ?"],
  [rule("match: { kind: git.psuh }"), 'Did you mean "git.push"?'],
  [rule("match: { group: ops }"), 'There is no group "ops".'],
  [rule("match: {}"), "a rule needs match or when"],
  [rule('when: effect.knid == "a"'), "4:11: The condition of the rule a is not valid: No such key: knid"],
  [rule('when: agent.matches("(?=a)")'), "The condition of the rule a is not valid"],
  [rule("when: agent.matches(agent)"), "takes a quoted pattern"],
  [rule('when: "true"\n    lifts: guard.tamper'), "lifts[0] cannot be"],
])("%j is refused", (text, message) => {
  expect(() => parsePolicy(text, "p.yaml")).toThrow(message);
});

test("cases read the same by line and as a list, and a bad one is named by its line", () => {
  const one = '{"command": "ls", "expect": "Allow"}';
  expect(parseCases(`\uFEFF${one}\r\n\r\n`, "a.cases.jsonl")).toEqual(parseCases(`- ${one}`, "a.cases.yaml"));
  expect(() => parseCases(`${one}\n{"command": "ls", "expct": "ask"}`, "a.cases.jsonl")).toThrow(
    /a.cases.jsonl:2:.*"expect"/,
  );
  expect(() => parseCases("# none\n", "a.cases.yaml")).toThrow("There is no case");
});

test("a program that decides by the default policy holds no parser or validator", async () => {
  const { metafile } = await build({
    stdin: { contents: 'export { decide, defaultPolicy } from "#rules";', resolveDir: process.cwd() },
    bundle: true,
    platform: "node",
    format: "esm",
    write: false,
    metafile: true,
  });
  const included = Object.values(metafile.outputs).flatMap(({ inputs }) => Object.keys(inputs));
  expect(included).toContain("packages/rules/src/decide.ts");
  expect(included.filter((path) => /node_modules\/(yaml|zod|re2js|@marcbachmann)\//.test(path))).toEqual([]);
});
