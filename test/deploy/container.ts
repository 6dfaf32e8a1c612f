import { execFileSync } from "node:child_process";
import { existsSync, lstatSync, readFileSync, readlinkSync, realpathSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { findProgram } from "../../packages/cli/src/programs/obtain.ts";
import { descendantsOf, launch } from "../support/processes.ts";

const dockerfile = readFileSync("deploy/Dockerfile", "utf8").replaceAll("\\\n", "");
const instruction = (name: string) => new RegExp(`^${name} (.*)$`, "m").exec(dockerfile)[1];

/** What the Dockerfile gives every container. */
export const IMAGE = {
  entrypoint: JSON.parse(instruction("ENTRYPOINT")),
  env: Object.fromEntries(
    instruction("ENV")
      .split(" ")
      .map((pair) => pair.split("=")),
  ),
  user: instruction("USER"),
  ownedFolders: [
    ...[...dockerfile.matchAll(/install -d -o 1000 -g 1000 (\/[^&]*)/g)].flatMap(([, paths]) =>
      paths.trim().split(" "),
    ),
    .../for name in (.*?);/
      .exec(dockerfile)[1]
      .split(" ")
      .map((name) => `/shares/${name}`),
  ],
};

export interface Container {
  command: string[];
  env: Record<string, string>;
  mounts: { source: string; target: string; read_only?: boolean }[];
  cwd?: string;
  seccomp?: string;
}

/** This machine's programs stand in for the image's, beside the build as the Dockerfile lays it out. */
function fileSystem() {
  const system = ["/usr", "/bin", "/sbin", "/lib", "/lib64"].filter(existsSync);
  const programs = {
    node: process.execPath,
    "nats-server": findProgram("nats-server"),
    temporal: findProgram("temporal"),
    bwrap: findProgram("bwrap"),
  };
  const embeddedEngine = ["chdb", "@chdb"].filter((name) => existsSync(resolve("node_modules", name)));
  return [
    ...system.map((path) =>
      lstatSync(path).isSymbolicLink() ? ["--symlink", readlinkSync(path), path] : ["--ro-bind", path, path],
    ),
    ...["alternatives", "hosts", "ld.so.cache", "ssl"].map((name) => ["--ro-bind-try", `/etc/${name}`, `/etc/${name}`]),
    [
      "--bind",
      "/proc",
      "/proc",
      "--dev",
      "/dev",
      "--tmpfs",
      "/tmp",
      "--tmpfs",
      "/usr/local/bin",
      "--dir",
      "/home/node",
    ],
    ...Object.entries(programs).map(([name, path]) => ["--ro-bind", realpathSync(path), `/usr/local/bin/${name}`]),
    // Some builds of Node keep their libraries beside the program.
    ["--ro-bind-try", resolve(realpathSync(process.execPath), "../../lib"), "/usr/local/lib"],
    ...["dist", "node_modules", "package.json"].map((name) => [
      "--ro-bind",
      realpathSync(resolve(name)),
      `/opt/holdpoint/${name}`,
    ]),
    ...embeddedEngine.map((name) => ["--tmpfs", `/opt/holdpoint/node_modules/${name}`]),
    ["--symlink", "/opt/holdpoint/dist/holdpoint.js", "/usr/local/bin/holdpoint"],
  ].flat();
}

/**
 * Stands in for a container engine, with bubblewrap: user 1000, no capabilities, a read-only root, and only the given
 * mounts and environment. The network and the process table are this machine's.
 */
export function startContainer({ command, env, mounts, cwd = "/", seccomp }: Container, scratch: string) {
  const filter = seccomp ? join(scratch, "seccomp.bpf") : "/dev/null";
  if (seccomp) writeFileSync(filter, execFileSync("python3", [join(import.meta.dirname, "seccomp.py"), seccomp]));
  const passwd = join(scratch, "passwd");
  if (!existsSync(passwd)) writeFileSync(passwd, "node:x:1000:1000::/home/node:/bin/bash\n");
  const environment = { PATH: "/usr/local/bin:/usr/bin:/bin", HOME: "/home/node", TINI_SUBREAPER: "1", ...env };
  const launched = launch([
    ...["sh", "-c", 'exec "$@" 3<"$0"', filter, findProgram("bwrap"), ...(seccomp ? ["--seccomp", "3"] : [])],
    ...["--unshare-user", "--uid", "1000", "--gid", "1000", "--cap-drop", "ALL", "--clearenv"],
    ...fileSystem(),
    ...["--ro-bind", passwd, "/etc/passwd"],
    ...mounts.flatMap(({ source, target, read_only }) => [read_only ? "--ro-bind" : "--bind", source, target]),
    ...Object.entries(environment).flatMap((pair) => ["--setenv", ...pair]),
    ...["--remount-ro", "/", "--chdir", cwd, "--die-with-parent", "tini", "-p", "SIGTERM", "--", ...command],
  ]);
  return {
    ...launched,
    /** bubblewrap passes no signal on, so it goes to the first process inside. */
    stop() {
      const [first] = launched.child.exitCode === null ? descendantsOf(launched.child.pid) : [];
      if (first) process.kill(first.pid, "SIGTERM");
      return launched.finished;
    },
  };
}
