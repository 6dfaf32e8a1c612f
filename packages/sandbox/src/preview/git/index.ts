// git push: the preview is a dry run, and the push holds a lease on each tip that was shown.
import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { withoutCredentials } from "#effects";
import { HoldpointError } from "#protocol";
import type { Ran } from "../../job.ts";
import { complaintIn, LoneCommand, sharedFile, sharedText, wordsOf } from "../lone-command.ts";
import { type Blob, blobOf } from "../saves.ts";
import {
  NothingToUndo,
  OutOfScope,
  PREVIEW_SECONDS,
  SHARED,
  type System,
  type Task,
  type UndoData,
} from "../system.ts";
import { readPush } from "./arguments.ts";
import { mountsFor } from "./folder-remote.ts";
import { effectsOf, foundIn, type RefChange, refChangesIn, reversed } from "./refs.ts";
import { lookScript, NO_HOOKS, remoteScript, restoreScript } from "./scripts.ts";

interface Pushed {
  /** The repository's folder, and the remote's name and address there. */
  folder: string;
  remote: string;
  url: string;
  refs: RefChange[];
  /** The commits that the remote lost. */
  bundles: Blob[];
}

const leases = (refs: RefChange[]): string[] =>
  refs.map(({ ref, before = "" }) => `--force-with-lease=${ref}:${before}`);

/** Receiving a push into a folder runs whatever program the settings name, with leave to write there. */
const USUAL_RECEIVER = ["--no-verify", "--receive-pack=git-receive-pack"];

const bundlesIn = (task: Task): Buffer[] =>
  readdirSync(task.shared).flatMap((name) => (name.startsWith("bundle-") && sharedFile(task, name)) || []);

async function perform(task: Task): Promise<Ran | undefined> {
  const command = new LoneCommand(task, (program, args) => program === "git" && args.includes("push"));
  const push = readPush((await command.resolve()).args);
  const git = wordsOf([command.program, ...push.global]);
  const named = await command.look(remoteScript(git, push.remote));
  const [folder = "", remote = "", url = "", ...moreUrls] = named.result.stdout.trimEnd().split("\n");
  if (named.result.exitCode !== 0) throw new OutOfScope(complaintIn(named.result));
  if (moreUrls.length > 0) throw new OutOfScope("The remote has several addresses to push to.");
  const reading = mountsFor(task, folder, url, "read");
  const { result } = await command.look(lookScript(git, push.forDryRun, url), { attached: reading });
  if (/^!/m.test(sharedText(task, "dry-run"))) {
    if (task.isPreview)
      throw new HoldpointError("invalid_request", `It cannot run, so nobody was asked: ${complaintIn(result)}`);
    return command.run(`cat ${SHARED}/stderr >&2; exit 1`);
  }
  if (result.exitCode !== 0) throw new OutOfScope(`Its dry run failed: ${complaintIn(result)}`);

  const refs = refChangesIn(task);
  const address = withoutCredentials(url);
  if (!task.isPreview && refs.length > 0)
    await task.saves.forUndo(
      async (newBlob): Promise<UndoData<Pushed>> => ({
        effects: effectsOf(task, refs.map(reversed)),
        data: { folder, remote, url, refs, bundles: bundlesIn(task).map((bundle) => blobOf(newBlob(), bundle)) },
      }),
    );
  if (!(await task.decide(foundIn(task, refs, address)))) return undefined;
  const upstream = /^Would set upstream/m.test(sharedText(task, "dry-run")) ? ["--set-upstream"] : [];
  if (refs.length === 0 && upstream.length === 0) return command.run("echo 'Everything up-to-date' >&2");
  // A ref that is there already is pushed again, so that it gets its upstream.
  const all = refChangesIn(task, upstream.length > 0);
  const specs = all.map(({ source = "", ref }) => `${source}:${ref}`);
  const unmoved = all.flatMap(({ source, after }) =>
    source
      ? `[ "$(${git} rev-parse ${wordsOf([source])})" = ${after} ] || { echo "holdpoint: a branch moved just now, so nothing was pushed" >&2; exit 1; }\n`
      : [],
  );
  const pushing = (...more: string[]): string =>
    `${unmoved.join("")}${git} push ${wordsOf([...push.kept, ...upstream, ...leases(all), "--no-follow-tags", ...more, "--", remote, ...specs])}`;
  if (reading.length === 0) return command.run(pushing());
  // The project's pre-push hook must not be able to write to the remote's folder.
  const hook = await command.look(pushing("--dry-run"), { attached: reading, seconds: task.limits.seconds });
  if (hook.result.exitCode !== 0) return { result: hook.result };
  return command.run(pushing(...USUAL_RECEIVER), { attached: mountsFor(task, folder, url, "write") });
}

async function undo(task: Task, { folder, remote, url, refs, bundles }: Pushed): Promise<Ran | undefined> {
  const git = `git -C ${wordsOf([folder])} ${NO_HOOKS}`;
  const attached = mountsFor(task, folder, url, "read");
  const listing = `${git} ls-remote -- ${wordsOf([url, ...refs.map(({ ref }) => ref)])}`;
  const { result } = await task.shell(listing, { isTrial: true, attached, seconds: PREVIEW_SECONDS });
  if (result.exitCode !== 0)
    throw new HoldpointError("unavailable", `The remote cannot be read: ${complaintIn(result)}`);
  const tips = new Map(result.stdout.split("\n").map((line) => [line.split("\t")[1], line.split("\t")[0]]));
  const moved = refs.filter(({ ref, before, after }) => ![before, after].includes(tips.get(ref)));
  if (moved.length > 0)
    throw new HoldpointError(
      "conflict",
      `Someone has pushed to ${moved.map(({ ref }) => ref).join(", ")} since. Revert the commits instead.`,
    );
  const back = refs.filter(({ ref, after }) => tips.get(ref) === after).map(reversed);
  if (back.length === 0) throw new NothingToUndo("The remote is as it was before the push");
  if (!(await task.decide(foundIn(task, back, withoutCredentials(url))))) return undefined;
  for (const [nth, bundle] of bundles.entries())
    writeFileSync(join(task.shared, `bundle-${nth}`), await task.saves.read(bundle), { flag: "wx" });
  const isSameRemote = `[ "$(${git} remote get-url --push ${wordsOf([remote])} 2>/dev/null)" = ${wordsOf([url])} ]`;
  const specs = back.map(({ ref, after = "" }) => `${after}:${ref}`);
  return task.shell(
    `${restoreScript(git, url, back)}
    to=${wordsOf([url])}; ${isSameRemote} && to=${wordsOf([remote])}
    ${git} push ${wordsOf([...leases(back), ...USUAL_RECEIVER, "--no-follow-tags"])} -- "$to" ${wordsOf(specs)}`,
    { attached: mountsFor(task, folder, url, "write") },
  );
}

export const git: System<Pushed> = { name: "git", owns: ({ program }) => program === "git", perform, undo };
