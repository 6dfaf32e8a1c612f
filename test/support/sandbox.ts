import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import {
  existsSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  writeFileSync,
} from "node:fs";
import { homedir, tmpdir } from "node:os";
import { dirname, join, relative } from "node:path";
import { classify, defaultClassifierSettings, isBuildOutput, isSecretPath } from "#effects";
import { type ActionOf, type Effect, sha256 } from "#protocol";
import { type Job, NO_CREDENTIALS, probeSandbox, type Ran, type RunLimits, Sandbox, type Support } from "#sandbox";
import { Keyring } from "../../packages/bus/src/secrets/keyring.ts";
import { removeTree } from "../../packages/sandbox/src/remove.ts";

const { HOLDPOINT_BWRAP, HOLDPOINT_CACHE, XDG_CACHE_HOME, PATH: searchPath = "" } = process.env;
const cache = HOLDPOINT_CACHE || join(XDG_CACHE_HOME || join(homedir(), ".cache"), "holdpoint");

/** Where `npm test` has found or put bubblewrap. */
export const BWRAP =
  HOLDPOINT_BWRAP ||
  [...searchPath.split(":"), join(cache, "bin")].map((folder) => join(folder, "bwrap")).find(existsSync);

export const LIMITS: RunLimits = {
  seconds: 40,
  memoryBytes: 2 ** 30,
  processes: 200,
  outputBytes: 2 ** 23,
  diskBytes: 2 ** 30,
};

/** The effect of unseen project code. */
export const CODE: Effect[] = [
  { kind: "shell.run", target: "script", scope: "workspace", network: false, risk: "warning", why: "runs a script" },
];

const unanswered = () => Promise.reject(new Error("This rig has no policy."));
const NOBODY = { propose: unanswered, status: unanswered, report: unanswered };

const cipher = new Keyring({ verifying: [], data: [{ id: "test", key: Buffer.alloc(32, 7).toString("base64") }] });

export function putFiles(folder: string, files: Record<string, string>): void {
  mkdirSync(folder, { recursive: true });
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
}

/** Every path below a folder with its kind, mode and content, and if asked each file's time to the microsecond. */
export function snapshot(folder: string, { times = false } = {}): Record<string, string> {
  const found: Record<string, string> = {};
  const paths = [""];
  for (const path of paths) {
    const full = Buffer.from(folder + path, "latin1");
    const stats = lstatSync(full);
    const mode = (stats.mode & 0o7777).toString(8);
    const time = times ? ` ${Math.round(stats.mtimeMs * 1000)}` : "";
    if (stats.isSymbolicLink()) found[path] = `link ${readlinkSync(full, "latin1")}`;
    else found[path] = stats.isFile() ? `file ${mode} ${sha256(readFileSync(full))}${time}` : `folder ${mode}`;
    if (stats.isDirectory()) paths.push(...readdirSync(full, "latin1").map((name) => `${path}/${name}`));
  }
  return found;
}

export function commitAll(folder: string): void {
  const identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "gc.auto=0"];
  for (const args of [
    ["init", "-q", "-b", "work"],
    ["add", "-A"],
    ["commit", "-qm", "Start"],
  ]) {
    execFileSync("git", [...identity, ...args], { cwd: folder });
  }
}

let probed: Promise<Support> | undefined;

interface RigOptions {
  files?: Record<string, string>;
  /** False behaves as a bubblewrap without overlays. */
  overlay?: boolean;
  /** Puts the workspace in the home folder. */
  atHome?: boolean;
  /** The folder of an earlier rig, to open it again. */
  root?: string;
}

/** A real sandbox with a scratch workspace, home and state folder. */
export class Rig {
  readonly root: string;
  readonly home: string;
  readonly state: string;
  readonly workspace: string;
  readonly sandbox: Sandbox;

  private constructor(root: string, support: Support, { files = {}, atHome }: RigOptions) {
    this.root = root;
    this.home = join(root, "home");
    this.state = join(root, "state");
    this.workspace = join(atHome ? this.home : root, "workspace");
    putFiles(this.workspace, files);
    putFiles(this.home, { ".gitconfig": "[user]\nname = Sandboxed\nemail = sandboxed@example.com\n" });
    const PATH = `${this.home}/.local/bin:${dirname(process.execPath)}:/usr/bin:/bin`;
    const env = { PATH, HOME: this.home, DEPLOY_TOKEN: "from-the-executor", XDG_CONFIG_DIRS: join(root, "xdg") };
    this.sandbox = new Sandbox({ folder: this.state, support, cipher, env, isSecretPath });
  }

  static async make(options: RigOptions = {}): Promise<Rig> {
    const root = options.root ?? realpathSync(mkdtempSync(join(tmpdir(), "holdpoint-sandbox-")));
    probed ??= probeSandbox(BWRAP, root);
    const support = await probed;
    if (!support.usable) throw new Error(support.problem);
    const features = { ...support.features, overlay: support.features.overlay && options.overlay !== false };
    return new Rig(root, { ...support, features }, options);
  }

  /** The action with the effects that the classifier gives it, unless others are named. */
  job(given: string | ActionOf<"file">, more: Partial<Job> = {}): Job {
    const action = typeof given === "string" ? ({ kind: "shell", command: given } as const) : given;
    const workspace = more.workspace ?? this.workspace;
    const context = { workspace, cwd: workspace, home: this.home };
    return {
      ...{ id: randomUUID(), owner: "agent", action, workspace, cwd: workspace, limits: LIMITS, undoBytes: 2 ** 30 },
      ...{ folders: [], readable: [], passedVariables: [], hidden: [], secrets: [] },
      effects: classify(action, context, {}, defaultClassifierSettings),
      credentials: NO_CREDENTIALS,
      network: {
        run: "executor",
        summary: "a test",
        decider: NOBODY,
        own: () => ({ urls: [] }),
        localServices: [],
        watched: async () => [],
      },
      signal: new AbortController().signal,
      knowledge: {
        classify: (file) => classify(file, context, {}, defaultClassifierSettings),
        isBuildOutput: (path) => isBuildOutput(relative(workspace, path)),
      },
      ...more,
    };
  }

  async rehearse(action: string | ActionOf<"file">, more?: Partial<Job>): Promise<Ran & { id: string }> {
    const job = this.job(action, more);
    return { ...(await this.sandbox.run(job)), id: job.id };
  }

  async apply({ id, held }: Ran & { id: string }): Promise<void> {
    if (held) await this.sandbox.changes.apply(id, held.digest);
  }

  async run(action: string | ActionOf<"file">, more?: Partial<Job>): Promise<Ran & { id: string }> {
    const ran = await this.rehearse(action, more);
    await this.apply(ran);
    return ran;
  }

  path(name: string): string {
    return join(this.workspace, name);
  }

  read(name: string): string {
    return readFileSync(this.path(name), "utf8");
  }

  async dispose(): Promise<void> {
    await this.sandbox.close();
    await removeTree(this.root);
  }
}
