import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, realpathSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test, vi } from "vitest";
import { check } from "#client";
import { builtInSpecs } from "../packages/effects/src/commands/index.ts";
import { HOME_FILES, NEEDS_A_LIBRARY } from "./support/lazy-modules.ts";
import { removeScratch } from "./support/processes.ts";
import { HOLDPOINT, writeFiles } from "./support/stack.ts";

const CALLS = 16;
const root = realpathSync(mkdtempSync(join(tmpdir(), "holdpoint-bundle-")));
afterAll(() => removeScratch(root));

test("the built hook, which loads command specs lazily, decides as the source does", async () => {
  const cwd = join(root, "project");
  writeFiles(cwd, {});
  vi.stubEnv("HOME", join(root, "home"));
  const lines = builtInSpecs
    .flatMap(({ examples }) => examples?.[0]?.[0] ?? [])
    .filter((line) => !/[\n#]| [/~]/.test(line));
  expect(lines.length).toBeGreaterThan(100);
  for (let call = 0; call < CALLS; call++) {
    const command = lines
      .filter((_, index) => index % CALLS === call)
      .map((line) => `(${line})`)
      .join("\n");
    const state = join(root, `state-${call}`);
    vi.stubEnv("HOLDPOINT_DIR", state);
    const input = JSON.stringify({ cwd, tool_name: "Bash", tool_input: { command } });
    execFileSync(process.execPath, [HOLDPOINT[1], "hook", "claude-code", "--local"], { input });
    const [trail] = readdirSync(join(state, "trail"));
    const { effects } = JSON.parse(readFileSync(join(state, "trail", trail), "utf8").split("\n")[1]).data;
    const expected = (await check({ action: { kind: "shell", command }, context: { cwd } })).effects;
    const essence = (list) => list.map(({ kind, risk, program }) => `${program} ${kind} ${risk}`);
    expect(essence(effects)).toEqual(essence(expected.slice(0, 100)));
  }
});

test("it loads its other parts: for policy conditions, YAML, languages, tools and counting files", () => {
  const cwd = join(root, "parts");
  writeFiles(cwd, { "dé/a.txt": "a", "dé/b.txt": "b" });
  writeFiles(root, {
    "home/.kube/config": "current-context: prod-eu",
    "policy.yaml": `rules: [{ id: no-pods, match: { kind: infra.read }, when: 'effect.risk == "safe"', verdict: block }]`,
  });
  const args = [HOLDPOINT[1], "hook", "claude-code", "--policy", join(root, "policy.yaml")];
  // As on Node 22.0 to 22.11, which cannot `require` an ES module.
  const env = { PATH: process.env.PATH, HOME: join(root, "home"), NODE_OPTIONS: "--no-experimental-require-module" };
  const answer = (tool_name, tool_input) =>
    execFileSync(process.execPath, args, { input: JSON.stringify({ cwd, tool_name, tool_input }), env }).toString();
  expect(answer("Bash", { command: "kubectl get pods" })).toMatch(/context prod-eu.*no-pods/);
  expect(answer("Bash", { command: String.raw`rm -r $'d\xc3\xa9'` })).toContain(
    "dé, which is not build output (2 files",
  );
  const python = `python3 -c 'import requests; requests.delete("https://example.com/a")'`;
  expect(answer("Bash", { command: python })).toContain("sends DELETE to https://example.com/a");
  expect(answer("mcp__notes__get_note", {})).toBe("");
});

test.each(NEEDS_A_LIBRARY)("the built `check` loads %s on first use", (_, command, said) => {
  const env = { PATH: process.env.PATH, HOME: join(root, "lived-in") };
  writeFiles(env.HOME, { ...HOME_FILES, "app/a.txt": "" });
  const args = [HOLDPOINT[1], "--json", "check", "--", command];
  const { stdout } = spawnSync(process.execPath, args, { env, cwd: join(env.HOME, "app"), encoding: "utf8" });
  const { effects } = JSON.parse(stdout);
  expect(effects.map(({ target, place }) => `${target} ${place?.context}`).join()).toContain(said);
});

test("its core holds none of the libraries that are slow to load", () => {
  expect(
    /ZodError|YAMLParseError|RE2JS|CommanderError/.exec(readFileSync("dist/hook/main.js", "utf8"))?.[0],
  ).toBeUndefined();
});
