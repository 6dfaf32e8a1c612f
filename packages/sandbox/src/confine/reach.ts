// What confined code may reach under a hook: the machine as it is, read-only, with these exceptions.
import { readdirSync } from "node:fs";
import { dirname, isAbsolute, join } from "node:path";
import { isWithin } from "#protocol";
import { type Mount, mountArguments, mountOf } from "../contain/mounts.ts";
import type { Entrance } from "../gate/gate.ts";
import { textOf } from "../gate/machine.ts";
import { outsideGitFolder } from "../git.ts";
import { resolved, statIfThere } from "../paths.ts";
import { isRealRoot } from "../privilege.ts";
import { packageCaches, pnpmStore } from "./caches.ts";
import { buildSettings, credentialStores, registrySettings, systemRegistrySettings } from "./credentials.ts";
import { seccompFilter } from "./seccomp.ts";
import { foreignSockets, MARK } from "./sockets.ts";

/** What the hook has settled for one command. Plain JSON. */
export interface Confinement {
  bwrap: string;
  workspace: string;
  /** The host's further folders. */
  folders: string[];
  /** Paths that a person has opened to this project's code, whatever would keep them shut. */
  allowed: string[];
  /** Credentials that the command names, and has been allowed to read. */
  shown: string[];
  /** Too large to save, and so read-only. */
  unsaved: string[];
  /** Hook settings and the policy: read-only. */
  guarded: string[];
  state: string;
  programs: string[];
  /** It fetches packages, and so gets the registries' tokens. */
  installs: boolean;
}

export interface Surroundings {
  home: string;
  env: NodeJS.ProcessEnv;
  isSecretPath(path: string): boolean;
  /** A file's text without the lines that hold secrets. */
  withoutSecrets(text: string): string;
}

export interface Reach {
  mounts: Mount[];
  arguments: string[];
  /** What bubblewrap reads from its descriptors, from `FIRST_INPUT` on. */
  inputs: Buffer[];
}

export const STATUS_DESCRIPTOR = 3;
export const FIRST_INPUT = 4;

/** Where hosts read hooks, and servers to start, from a project. The rest of these folders is often tracked by git. */
const AGENT_SETTINGS =
  `.claude/settings.json .claude/settings.local.json .claude/hooks .codex/hooks.json .codex/config.toml
  .codex/rules .gemini/settings.json .gemini/policies .cursor/hooks.json .cursor/mcp.json .mcp.json .github/hooks
  .github/extensions .github/mcp.json .github/copilot/settings.json .github/copilot/settings.local.json opencode.json
  opencode.jsonc .opencode/opencode.json .opencode/opencode.jsonc .opencode/plugin .opencode/plugins .opencode/tool .opencode/tools
  .opencode/package.json .opencode/node_modules .pi/settings.json .pi/mcp.json .pi/extensions .pi/npm .pi/git`.split(
    /\s+/,
  );
const DEVICES = /^(?:nvidia.*|dri|kfd|kvm|dxg|accel|shm)$/;
/** Under /run, which is otherwise hidden for its sockets and secrets. */
const SHOWN_IN_RUN = ["/run/current-system", "/run/opengl-driver", "/run/systemd/resolve/stub-resolv.conf"];
/** Root keeps what makes files and ports behave as they do for root. */
const ROOT_KEEPS = ["CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "SETUID", "SETGID", "NET_BIND_SERVICE"];

const namesIn = (folder: string): string[] => (statIfThere(folder)?.isDirectory() ? readdirSync(folder) : []);
const real = (paths: (string | undefined)[]): string[] =>
  paths.flatMap((path) => (path && isAbsolute(path) && resolved(path)) || []);
const mountsOf = (type: "read" | "write", paths: (string | undefined)[]): Mount[] =>
  real(paths).map((path) => ({ type, path }));

function gitsOwn(folder: string): string[] {
  const inner = ["modules", "worktrees"].flatMap((kind) =>
    namesIn(join(folder, kind)).map((name) => join(folder, kind, name)),
  );
  return [folder, ...inner].flatMap((each) => ["hooks", "config", "config.worktree"].map((name) => join(each, name)));
}

export function privilegeArguments(): string[] {
  return isRealRoot()
    ? ["--cap-drop", "ALL", ...ROOT_KEEPS.flatMap((name) => ["--cap-add", `CAP_${name}`])]
    : ["--unshare-user", "--cap-drop", "ALL"];
}

function systemMounts(env: NodeJS.ProcessEnv): Mount[] {
  const programs = (env.PATH ?? "").split(":").filter((folder) => isAbsolute(folder) && resolved(folder));
  const inRun = [...SHOWN_IN_RUN.filter(resolved), ...real(["/etc/resolv.conf"]), ...programs].filter((path) =>
    isWithin(path, "/run"),
  );
  const runtime = real([env.XDG_RUNTIME_DIR]).filter((path) => isWithin(path, "/run"));
  return [
    { type: "read", path: "/" },
    { type: "devices", path: "/dev" },
    ...namesIn("/dev")
      .filter((name) => DEVICES.test(name))
      .map((name): Mount => ({ type: "device", path: `/dev/${name}` })),
    // A browser's own sandbox writes its user map there.
    { type: "write", path: "/proc" },
    ...mountsOf("read", ["/proc/sys", "/proc/sysrq-trigger", "/proc/irq", "/proc/bus"]),
    ...real(["/run"])
      .concat(runtime)
      .map((path): Mount => ({ type: "empty", path })),
    ...[...new Set(inRun)].map((path): Mount => ({ type: "read", path })),
  ];
}

/** `network` is the way in to its gate. Without one it has none, or shares the machine's. */
export function reachOf(
  confinement: Confinement,
  surroundings: Surroundings,
  network: Entrance | "none" | "shared",
): Reach {
  const { workspace, folders, unsaved, guarded, state, programs, installs } = confinement;
  const { env, isSecretPath, withoutSecrets } = surroundings;
  const home = resolved(surroundings.home) ?? surroundings.home;
  const gitFolder = outsideGitFolder(workspace);
  const [roots, allowed] = [real([workspace, gitFolder, ...folders]), real(confinement.allowed)];
  const isShut = (path: string): boolean => !allowed.some((open) => isWithin(path, open));
  // npm warns about the variable that names it.
  const store = programs.includes("npm") ? undefined : pnpmStore(workspace, home, env);
  const caches = packageCaches(home, env, ["", ...programs, ...namesIn(workspace)]);
  const scratch = real(["/tmp", "/var/tmp", env.TMPDIR, store, ...caches]).filter(
    (path) => path !== "/" && path !== home,
  );
  const agents = [workspace, ...folders].flatMap((root) => AGENT_SETTINGS.map((name) => join(root, name)));
  // As mount points, their folders cannot be renamed to make way for others.
  const holders = real(agents.map(dirname)).filter((folder) =>
    roots.some((root) => isWithin(folder, root) && folder !== root),
  );
  const settings = real([...agents, ...guarded]).filter((path) => !allowed.includes(path));
  // In a root it needs no mount, and git could not replace its config if that were one.
  const opened = allowed.filter(
    (path) => !roots.some((root) => isWithin(path, root)) || unsaved.some((large) => isWithin(path, large)),
  );
  const mounts: Mount[] = [
    ...systemMounts(env),
    ...mountsOf("write", scratch),
    // A home folder may itself lie in a temporary one.
    ...mountsOf(
      "read",
      [home].filter((path) => path !== "/tmp"),
    ),
    ...mountsOf("write", [...roots, ...opened, ...new Set(holders)]),
    ...mountsOf("read", real([...unsaved, ...gitsOwn(gitFolder ?? join(workspace, ".git"))]).filter(isShut)),
    ...mountsOf("read", [
      ...settings,
      ...buildSettings(home),
      join(env.XDG_CACHE_HOME || join(home, ".cache"), "holdpoint"),
    ]),
  ];

  const inputs = [seccompFilter()].filter((filter) => filter !== undefined);
  const filtering = inputs.length > 0 ? ["--seccomp", String(FIRST_INPUT)] : [];
  const isShown = (store: string): boolean => real(confinement.shown).some((path) => isWithin(path, store));
  const stores = real(credentialStores(home, env, isSecretPath))
    .filter((path) => !isShown(path))
    .filter((path) => !roots.some((root) => isWithin(path, root)));
  const hidden = [...[...stores, ...real(foreignSockets(home, env))].filter(isShut), ...real([state])];
  for (const path of [...new Set(hidden)].sort()) {
    const seenThrough = mountOf(mounts, path)?.type;
    if (seenThrough === "read" || seenThrough === "write")
      mounts.push({ type: "mask", path, folder: statIfThere(path)?.isDirectory() ?? false });
  }
  const registries = real([...registrySettings(home, env), ...systemRegistrySettings(env)]);
  for (const path of installs ? [] : new Set(registries.filter(isShut))) {
    const text = statIfThere(path)?.isFile() ? textOf(path) : "";
    if (withoutSecrets(text) === text || mountOf(mounts, dirname(path))?.type === "mask") continue;
    mounts.push({ type: "text", path, descriptor: FIRST_INPUT + inputs.push(Buffer.from(withoutSecrets(text))) - 1 });
  }

  const { files = {}, unset = [], variables: gates = {} } = typeof network === "object" ? network : {};
  for (const [path, content] of Object.entries(files))
    if (mountOf(mounts, dirname(path))?.type !== "mask")
      mounts.push({ type: "text", path, descriptor: FIRST_INPUT + inputs.push(Buffer.from(content)) - 1 });

  const variables = {
    [MARK]: "1",
    ...gates,
    ...(store && { npm_config_store_dir: store, pnpm_config_store_dir: store }),
  };
  // Processes are the machine's, so that a server can outlive its call and its id means the same everywhere.
  const options = [
    ...privilegeArguments(),
    ...["--die-with-parent", "--json-status-fd", String(STATUS_DESCRIPTOR), ...filtering],
    ...(network === "none" ? ["--unshare-net"] : []),
    ...unset.flatMap((name) => ["--unsetenv", name]),
    ...Object.entries(variables).flatMap((pair) => ["--setenv", ...pair]),
  ];
  return { mounts, inputs, arguments: [...options, ...mountArguments(mounts)] };
}
