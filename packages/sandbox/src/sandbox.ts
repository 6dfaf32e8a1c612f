import { randomUUID } from "node:crypto";
import { mkdirSync, readdirSync, realpathSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { HoldpointError, isWithin, sha256 } from "#protocol";
import type { Cipher } from "./changes/cipher.ts";
import { Journal } from "./changes/journal.ts";
import { ChangeStore } from "./changes/store.ts";
import { accessFor } from "./contain/access.ts";
import { DiskGuard } from "./contain/disk-guard.ts";
import { homeOf, scrubbed, type Variables } from "./contain/environment.ts";
import { remoteMounts } from "./contain/folder-remotes.ts";
import { gateFor } from "./contain/gated.ts";
import { gitSetup, passedOver } from "./contain/git-config.ts";
import { layOut } from "./contain/layout.ts";
import { removeNewFiles } from "./contain/new-files.ts";
import { keepDownloads, withUsualCaches } from "./contain/package-caches.ts";
import type { Support } from "./contain/probe.ts";
import { scriptOf } from "./contain/script.ts";
import { SecretFinder } from "./contain/secret-finder.ts";
import { startShell } from "./contain/shell.ts";
import { checkStatePlace } from "./contain/state-place.ts";
import { supervise } from "./contain/supervise.ts";
import { keepLeftState, stateRunIn } from "./contain/terraform-state.ts";
import { valuesIn } from "./contain/tracked-secrets.ts";
import { withRegistries } from "./contain/with-registries.ts";
import { FLOOR_BYTES, freeBytes } from "./free-space.ts";
import { outsideGitFolder } from "./git.ts";
import type { Job, Ran } from "./job.ts";
import type { UndoLimits } from "./limits.ts";
import { withLock } from "./lock.ts";
import { gitCredentials } from "./mask/git-credentials.ts";
import { Output, withNotes } from "./output.ts";
import { resolved, statIfThere } from "./paths.ts";
import type { Prepared } from "./prepared.ts";
import { runPrepared } from "./rehearse.ts";
import { removeTree } from "./remove.ts";
import { plannedWorktrees } from "./worktrees/making.ts";
import { WorktreeRegister } from "./worktrees/register.ts";
import { removalSetup } from "./worktrees/removing.ts";

export interface SandboxOptions {
  /** Where it keeps change sets and working files. */
  folder: string;
  support: Support;
  cipher: Cipher;
  /** The executor's environment. Actions get a scrubbed one. */
  env: NodeJS.ProcessEnv;
  isSecretPath(path: string): boolean;
}

/** A file, since /dev/stdin cannot be opened on the socket that Node would give the shell. */
const INPUT_PATH = "/run/stdin";
const DAY_MS = 86_400_000;
const SCRATCH_KEPT_MS = 7 * DAY_MS;

const keepsState = ({ isTrial, effects }: Job): boolean => !isTrial && accessFor(effects).writesState;

/** Runs shell and file actions. What they change is held in `changes` until it is applied or discarded. */
export class Sandbox {
  readonly changes: Journal;
  readonly #options: SandboxOptions;
  readonly #finder: SecretFinder;
  readonly #worktrees: WorktreeRegister;
  readonly #guard: DiskGuard;
  readonly #tidying = new Set<Promise<void>>();

  constructor(options: SandboxOptions) {
    for (const name of ["stages", "scratch", "locks", "untracked"])
      mkdirSync(join(options.folder, name), { recursive: true, mode: 0o700 });
    this.#options = { ...options, folder: realpathSync(options.folder) };
    this.changes = new Journal(new ChangeStore(join(this.#options.folder, "changes"), options.cipher));
    this.#worktrees = new WorktreeRegister(join(this.#options.folder, "worktrees"));
    this.#guard = new DiskGuard(this.#options.folder);
    this.#finder = new SecretFinder(options.isSecretPath);
  }

  /** Throws a `HoldpointError` that says why, if it cannot be run. */
  async run(job: Job): Promise<Ran> {
    if (!keepsState(job)) return this.#run(job);
    // Each run sees a copy of the state, so Terraform's own lock would not keep two apart.
    return this.#withState(resolved(job.workspace) ?? job.workspace, () => this.#run(job));
  }

  /** Brings Terraform state that a crash has left behind into its workspace. Returns the paths of the state files. */
  async recoverState(): Promise<string[]> {
    const workspaces = new Set(this.#stages().flatMap((stage) => stateRunIn(stage)?.workspace ?? []));
    const paths: string[] = [];
    for (const workspace of workspaces) await this.#withState(workspace, async (left) => void paths.push(...left));
    return paths;
  }

  /** Gives `work` a folder that it can attach to its jobs, to pass files in and out. */
  async withFolder<Value>(work: (folder: string) => Promise<Value>): Promise<Value> {
    const folder = join(this.#options.folder, "stages", randomUUID());
    mkdirSync(join(folder, "shared"), { recursive: true });
    return work(join(folder, "shared")).finally(() => removeTree(folder));
  }

  #stages(): string[] {
    const parent = join(this.#options.folder, "stages");
    return readdirSync(parent).map((name) => join(parent, name));
  }

  #withState<Value>(workspace: string, work: (left: string[]) => Promise<Value>): Promise<Value> {
    return withLock(join(this.#options.folder, "locks", sha256(workspace).slice(0, 32)), async () => {
      const left: string[] = [];
      for (const stage of this.#stages().filter((each) => stateRunIn(each)?.workspace === workspace))
        left.push(...(await keepLeftState(stage)).paths);
      return work(left);
    });
  }

  async #run(job: Job): Promise<Ran> {
    const since = Date.now();
    let onCleared = (): void => {};
    const prepared = await this.#prepare(job, new Promise((resolve) => (onCleared = resolve)));
    const { support, scratch, stage } = prepared;
    let tookTooMuch = false;
    try {
      const { access, layout } = prepared;
      const readsSettings = job.effects.some(({ program = "" }) => /^(?:p?npm|yarn|pip3?|uv|go|cargo)$/.test(program));
      const ran = await (access.gated
        ? this.#runGated(withRegistries(prepared, this.#options.env))
        : runPrepared(readsSettings ? withRegistries(prepared, this.#options.env) : prepared));
      tookTooMuch = ran.limit === "disk";
      if (!ran.limit && !job.signal.aborted) await keepDownloads(layout.mounts);
      const notes = access.writable ? await passedOver(prepared.job.workspace, layout.masked, job.effects) : [];
      return { ...ran, result: withNotes(ran.result, notes) };
    } finally {
      const before = tookTooMuch ? freeBytes(scratch) : 0;
      const clearScratch = (): Promise<void> =>
        removeNewFiles({ bwrap: support.bwrap, folder: scratch, since }, freeBytes(scratch) - before);
      // What a failure leaves, `sweep` removes.
      const tidying: Promise<void> = Promise.all(prepared.layers.map((layer) => layer.release()))
        .then(() => (stateRunIn(stage) ? undefined : removeTree(stage)))
        .then(() => (tookTooMuch ? clearScratch() : undefined))
        .catch(() => {})
        .finally(() => {
          this.#tidying.delete(tidying);
          onCleared();
        });
      this.#tidying.add(tidying);
      // Otherwise nobody needs the room yet.
      if (tookTooMuch || freeBytes(this.#options.folder) < FLOOR_BYTES + job.limits.diskBytes) await tidying;
    }
  }

  async #runGated(prepared: Prepared): Promise<Ran> {
    const { job, env, files } = prepared;
    const { gate, notes } = await gateFor(prepared, homeOf(env), this.#options.env);
    const { variables = {}, unset = [], files: gates = {} } = gate?.entrance ?? {};
    const kept = Object.entries(env).filter(([name]) => !unset.includes(name));
    let ran: Ran;
    try {
      ran = await runPrepared({
        ...prepared,
        gate,
        env: { ...Object.fromEntries(kept), ...variables },
        files: { ...files, ...gates },
      });
      if (!job.signal.aborted) await gate?.settle(ran.result.exitCode !== 0);
    } finally {
      await gate?.close();
    }
    const isWorthSaying = gate !== undefined || ran.result.exitCode !== 0;
    return {
      ...ran,
      result: withNotes(ran.result, isWorthSaying ? notes : []),
      wasRefused: gate?.referee.hasRefused,
      sent: [...(gate?.referee.sent ?? [])],
    };
  }

  /** For `sandbox: none`: the action has all the executor's rights, and nothing is measured. */
  async runUncontained(job: Job): Promise<Ran> {
    const { action, cwd, limits, signal, secrets, input, onOutput, onRawOutput } = job;
    if (process.platform !== "linux") throw new HoldpointError("unavailable", "Running actions needs Linux.");
    const env = this.#variables(job);
    const script = { input, ...scriptOf(action, homeOf(env)) };
    const output = new Output(secrets, onOutput, onRawOutput);
    const shell = await startShell(undefined, env);
    const { result, ending } = await supervise(shell, { script, setup: "", cwd, limits, output, signal });
    return { result, limit: ending?.limit, direct: true };
  }

  /** Drops old undo data, the private folders of agents that have gone, and what crashed runs have left. */
  async sweep(undo: UndoLimits, longestRunSeconds: number): Promise<void> {
    await this.changes.store.pruneIfDue(undo);
    this.#worktrees.sweep();
    const lifetimes = { scratch: SCRATCH_KEPT_MS, stages: 2 * longestRunSeconds * 1000 + DAY_MS / 24 };
    for (const [name, lifetime] of Object.entries(lifetimes)) {
      const parent = join(this.#options.folder, name);
      for (const folder of readdirSync(parent).map((child) => join(parent, child))) {
        if (Date.now() - (statIfThere(folder)?.mtimeMs ?? 0) > lifetime && !stateRunIn(folder))
          await removeTree(folder);
      }
    }
  }

  async close(): Promise<void> {
    await Promise.all(this.#tidying);
  }

  /** The folder that an owner's actions in a workspace see as /tmp. */
  privateTmp(owner: string, workspace: string): string {
    return join(this.#scratchOf(owner, resolved(workspace) ?? workspace), "tmp");
  }

  /** The linked worktrees that an owner's actions have made for a workspace. */
  worktreesOf(owner: string, workspace: string): string[] {
    return this.#worktrees.list(owner, resolved(workspace) ?? workspace);
  }

  #scratchOf(owner: string, workspace: string): string {
    return join(this.#options.folder, "scratch", sha256(`${owner}\0${workspace}`).slice(0, 32));
  }

  #variables({ passedVariables, credentials }: Job): Variables {
    const { env } = this.#options;
    return { ...scrubbed(env, passedVariables), HOME: homeOf(env), ...credentials.variables };
  }

  async #prepare(job: Job, cleared: Promise<void>): Promise<Prepared> {
    const { support, folder, isSecretPath } = this.#options;
    if (!support.usable) {
      const next = "An operator can mend that, or set `sandbox: none` in the policy to run actions uncontained.";
      throw new HoldpointError("unavailable", `There is no sandbox to run it in. ${support.problem} ${next}`);
    }
    const env = this.#variables(job);
    const home = homeOf(env);
    const atHome = (path: string): string => path.replace(/^~(?=\/|$)/, home);
    const hidden = [folder, ...job.hidden].flatMap((path) => resolved(atHome(path)) ?? []);
    const workspace = checkedWorkspace(job.workspace, home, folder);
    const gitFolder = outsideGitFolder(workspace);
    const existing = this.worktreesOf(job.owner, workspace).filter((path) => job.worktrees?.includes(path));
    const all = [
      ...new Set([workspace, gitFolder, ...job.folders, ...existing].flatMap((path) => (path && resolved(path)) || [])),
    ];
    const roots = all.filter((root) => !all.some((other) => other !== root && isWithin(root, other)));
    const cwd = resolved(job.cwd) ?? job.cwd;
    if (job.action.kind === "shell") {
      const { command, stdin } = job.action;
      checkStatePlace(typeof stdin === "string" ? `${command}\n${stdin}` : command, job.effects, {
        cwd,
        workspace,
        roots,
      });
    }
    const access = accessFor(job.effects);
    const planned = plannedWorktrees(job.effects, workspace, [...roots, ...hidden]);
    const scratch = this.#scratchOf(job.owner, workspace);
    mkdirSync(scratch, { recursive: true });
    utimesSync(scratch, new Date(), new Date());
    const { files, texts, isPrivileged } = job.credentials;
    const stage = join(folder, "stages", randomUUID());
    const layout = await layOut({
      ...{ workspace, roots, access, home, scratch, stage, hidden, isSecretPath, planned },
      searchPath: env.PATH ?? "",
      env: this.#options.env,
      keepsCaches: !isPrivileged,
      hasOverlay: support.features.overlay,
      mayDownload: access.gated,
      untracked: join(folder, "untracked"),
      readable: [...job.readable, ...files].map(atHome),
      attached: [...(await remoteMounts(workspace, job.effects, [...roots, ...hidden])), ...(job.attached ?? [])],
      finder: this.#finder,
    });
    const values = valuesIn(layout.tracked, workspace);
    const secrets = [...job.secrets, ...[...values, ...gitCredentials(roots, home)].map(({ value }) => value)];
    const network = { ...job.network, watched: async () => [...(await job.network.watched()), ...values] };
    // A command that only reads can add nothing, so git may list the masked files as they are.
    const gits = await gitSetup(workspace, home, access.writable ? layout.masked : []);
    return {
      job: { ...job, workspace, cwd, secrets, network },
      ...{ support, roots, gitFolder, access, layout, scratch, stage, cleared },
      guard: this.#guard,
      worktrees: { existing, planned, note: (made) => this.#worktrees.note(job.owner, workspace, made) },
      env: withUsualCaches(env, job.passedVariables, roots),
      files: {
        ...Object.fromEntries(Object.entries(texts).map(([path, text]) => [atHome(path), text])),
        ...(job.input && { [INPUT_PATH]: job.input }),
      },
      setup: `${gits}${removalSetup(existing)}${job.input ? `exec <${INPUT_PATH}\n` : ""}`,
      knowledge: { ...job.knowledge, isSecretPath },
      keepsState: keepsState(job),
      journal: this.changes,
      layers: [],
    };
  }
}

function checkedWorkspace(path: string, home: string, stateFolder: string): string {
  const workspace = resolved(path);
  const refuse = (why: string): HoldpointError =>
    new HoldpointError("invalid_request", `The workspace ${path} ${why}. Register the agent with a project's folder.`);
  if (!workspace || !statIfThere(workspace)?.isDirectory()) throw refuse("is not a folder on the executor's machine");
  if (isWithin(resolved(home) ?? home, workspace)) throw refuse("holds the whole home folder");
  if (isWithin(stateFolder, workspace)) throw refuse("holds Holdpoint's state folder");
  return workspace;
}
