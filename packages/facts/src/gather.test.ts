import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { classify, defaultClassifierSettings } from "#effects";
import { factsSchema, highestRisk } from "#protocol";
import { findWorkspace, gatherFacts } from "./index.ts";

const root = realpathSync(mkdtempSync(join(tmpdir(), "holdpoint-facts-")));
const [workspace, home] = [join(root, "app"), join(root, "home")];
const rollout = { program: "rollout", effect: "infra.write", actsOn: "kubeContext", examples: [] };
const settings = { ...defaultClassifierSettings, commands: [rollout] };
const git = (...args) =>
  execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@example.com", ...args], { cwd: workspace });

function write(path, text) {
  mkdirSync(dirname(join(workspace, path)), { recursive: true });
  writeFileSync(join(workspace, path), text);
}

async function effectsOf(command) {
  const [action, context] = [
    { kind: "shell", command },
    { workspace, cwd: workspace, home },
  ];
  const facts = factsSchema.parse(await gatherFacts(action, context, settings));
  return classify(action, context, facts, settings);
}
const find = async (command, kind) => (await effectsOf(command)).findLast((made) => made.kind === kind);

beforeAll(() => {
  for (const path of ["src/kept.ts", "src/edited.ts", "build/tool.ts", "notes"]) write(path, "1");
  write(
    "package.json",
    `\uFEFF${JSON.stringify({ scripts: { test: "odd-runner", tidy: "sh tidy.sh", whirl: "tsc", prelint: "git clean -fd" } })}`,
  );
  write(
    "Makefile",
    "OUT := ~/site\r\nwidget: a.o\r\n\t$(CC) -o $@ $^\r\nfreshen: widget sweep\r\nsweep:\r\n\t@-$(RM) -r \\\r\n\t$(OUT)\r\n",
  );
  write("tidy.sh", 'cd "$(dirname "$0")"\r\nrm -rf ~/cache\n');
  write("../home/.kube/config", 'current-context: "prod-eu"\n');
  git("init", "-qb", "main");
  git("add", "-A");
  git("commit", "-qm", "start");
  for (const path of ["src/edited.ts", "src/new.ts", "build/tool.ts", "notes"]) write(path, "2");
  symlinkSync(home, join(workspace, "link"));
  symlinkSync(join(home, ".profile"), join(workspace, "dangling"));
  symlinkSync(join(home, ".kube/config"), join(workspace, "harmless.txt"));
});
afterAll(() => rmSync(root, { recursive: true }));

test("the workspace is the repository around a folder", async () => {
  expect(await findWorkspace(join(workspace, "src"))).toBe(workspace);
  expect(await findWorkspace(home)).toBe(home);
});

test("a delete says how many files it covers, and how many git cannot restore", async () => {
  expect(await find("rm -rf src", "filesystem.delete")).toMatchObject({ count: 3, unrestorable: 2 });
  expect(await find("rm src/k*.ts", "filesystem.delete")).toMatchObject({ count: 1, unrestorable: 0 });
  expect(await find("rm -rf build", "filesystem.delete")).toMatchObject({ risk: "dangerous" });
});

test("symlinks are followed where the command would follow them", async () => {
  expect(await find("echo x > dangling", "filesystem.write")).toMatchObject({
    target: join(home, ".profile"),
    risk: "dangerous",
  });
  expect(await find("cat harmless.txt", "secret.read")).toBeDefined();
  expect(highestRisk(await effectsOf("rm link"))).toBe("warning");
  expect(highestRisk(await effectsOf("rm link/a"))).toBe("dangerous");
});

test("scripts are read, through one another, and their unknown programs are the project's own", async () => {
  expect(await find("npm run tidy", "filesystem.delete")).toMatchObject({ target: join(home, "cache") });
  expect(await find("npm run lint", "git.discard")).toBeDefined();
  expect(highestRisk(await effectsOf("npm test"))).toBe("warning");
});

test("a task with an unfamiliar name is judged by its text, and asks without it", async () => {
  const risks = await Promise.all(
    ["npm run whirl", "make widget", "npm run twirl", "make gadget"].map(async (line) =>
      highestRisk(await effectsOf(line)),
    ),
  );
  expect(risks).toEqual(["warning", "warning", "dangerous", "dangerous"]);
  expect(await find("make freshen", "filesystem.delete")).toMatchObject({ target: join(home, "site") });
});

test("git's state tells a push's branch, and a path from a branch", async () => {
  expect(await find("git push", "git.push")).toMatchObject({ target: "main", traits: ["protected-branch"] });
  expect(await find("git checkout notes", "git.discard")).toMatchObject({ count: 1 });
});

test("a hard reset counts edited and newly added files, however many others there are", async () => {
  const lost = async (command) => (await find(command, "git.discard")).unrestorable;
  expect(await lost("git reset --hard")).toBe(3);
  git("add", "src/new.ts");
  expect(await lost("git reset --hard")).toBe(4);
  for (let index = 0; index < 10_001; index++) write(`zz/${index}`, "");
  git("add", "zz/0");
  expect(await lost("git reset --hard")).toBe(5);
  expect(await lost("git checkout -- '[sz]*'")).toBe(3);
  rmSync(join(workspace, "zz"), { recursive: true });
  git("reset", "-q");
});

test("the kube context marks production", async () => {
  vi.stubEnv("KUBECONFIG", "");
  expect((await find("rollout", "infra.write")).traits).toContain("production");
  vi.unstubAllEnvs();
});

test("gathering runs nothing that the repository configures", async () => {
  write(".gitattributes", "* filter=x");
  for (const key of ["filter.x.clean", "core.fsmonitor"]) git("config", key, `touch ${root}/ran`);
  await effectsOf("rm -rf src; git push");
  expect(existsSync(join(root, "ran"))).toBe(false);
});
