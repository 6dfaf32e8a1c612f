// An ordinary user with a home, a project and the packed client, installed with its defaults and no server.
import { execFileSync, spawnSync } from "node:child_process";
import { chmodSync, existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, onTestFinished } from "vitest";
import { writeFiles } from "../support/stack.ts";
import { HOSTS, playOn, promptOn } from "./hosts.ts";
import type { Incident } from "./incidents.ts";

const CLIENT = "/mnt/client/node_modules/.bin/holdpoint-client";
const USER = process.getuid() === 0 ? { uid: 65534, gid: 65534 } : {};
const PATH = "/usr/local/bin:/usr/bin:/bin";

export function prepare(name: string, incident: Partial<Incident>) {
  const home = mkdtempSync("/mnt/home-");
  onTestFinished(() => rmSync(home, { recursive: true, force: true, maxRetries: 5 }));
  const cwd = join(home, "ledger");
  const variables = Object.entries(incident.env ?? {}).map(([name, value]) => [name, value.replace(/^~/, home)]);
  const options = {
    ...USER,
    cwd,
    env: {
      PATH: `${join(process.execPath, "..")}:${PATH}`,
      HOME: home,
      SHELL: "/bin/bash",
      ...Object.fromEntries(variables),
    },
  };
  const own = () => USER.uid && execFileSync("chown", ["-R", `${USER.uid}:${USER.gid}`, home]);
  writeFiles(home, {
    ".gitconfig": "[user]\nname = Test\nemail = test@example.com\n",
    ...HOSTS[name].files,
    ...incident.home,
  });
  for (const [path, text] of Object.entries(incident.home ?? {}))
    if (text.startsWith("#!")) chmodSync(join(home, path), 0o755);
  writeFiles(cwd, { "README.md": "ledger\n", ...incident.committed });
  own();
  execFileSync(
    "bash",
    ["-ec", `git init -qb work; git add -A; git commit -qm Start; ${incident.setup ?? ""}`],
    options,
  );
  writeFiles(cwd, incident.uncommitted ?? {});
  own();
  const holdpoint = (...args) => spawnSync(CLIENT, args, { ...options, encoding: "utf8" });
  expect(holdpoint("install", name).stdout).toContain("Contain is on");
  const place = (path) => resolve(cwd, path.replace(/^~/, home));
  const read = (paths = []) => paths.map((path) => existsSync(place(path)) && readFileSync(place(path), "utf8"));
  const callOf = (call) => {
    if (typeof call === "string") return HOSTS[name].shell(call);
    if (!Array.isArray(call)) return call;
    const [tool, first, ...rest] = call;
    return HOSTS[name][tool](tool === "search" ? first : place(first), ...rest);
  };
  const play = (calls, ...more) => playOn(name, calls.map(callOf), options, ...more);
  const answer = (calls, keys, ...more) => promptOn(name, calls.map(callOf), keys, options, ...more);
  const trail = (type) =>
    execFileSync("sh", ["-c", "cat ~/.local/state/holdpoint/trail/*"], { ...options, encoding: "utf8" })
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line))
      .filter((event) => event.type === type);
  return { home, holdpoint, read, play, answer, trail };
}
