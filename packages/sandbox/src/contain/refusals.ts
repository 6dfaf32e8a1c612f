import { basename, relative } from "node:path";
import type { Result } from "#protocol";
import { isWithin } from "#protocol";
import { statIfThere } from "../paths.ts";
import type { Access } from "./access.ts";
import { TOO_LARGE } from "./file-size.ts";
import { folderOf } from "./folder-remotes.ts";
import type { Layout } from "./layout.ts";
import { mountOf, showsMachine } from "./mounts.ts";

const READ_ONLY = /Read-only file system|\bEROFS\b/i;
const DENIED = /Permission denied|resource busy|unsupported file type|\b(EACCES|EBUSY)\b/i;
const NOTHING_LISTENS = /Connection refused|Couldn't connect|Failed to connect|\bECONNREFUSED\b/i;
const OTHER_OWNER = /Value too large for defined data type|\bEOVERFLOW\b/;
const FOLDER_RENAME = /cross-device link|\bEXDEV\b/i;
const MISSING = /No such file|\bENOENT\b/i;
const NO_REPOSITORY = /'(.+)' does not appear to be a git repository|fatal: repository '(.+)' does not exist/;
const UNWRITABLE_REMOTE = /unable to create temporary object directory/;
const LOOKED_AT_CHARACTERS = 16_384;

/** Explains the errors in an action's output that the sandbox probably caused. The kernel reports no refusals. */
export function explainRefusals(
  result: Result,
  access: Access,
  layout: Layout,
  roots: string[],
  strays: string[] = [],
): string[] {
  const printed = result.exitCode === 0 ? [result.stderr] : [result.stderr, result.stdout];
  const lines = printed.flatMap((text) => text.slice(-LOOKED_AT_CHARACTERS).split("\n"));
  const saying = (pattern: RegExp): string => lines.filter((line) => pattern.test(line)).join("\n");
  const notes: string[] = [];

  // A write to the private home succeeds, and is then dropped.
  if (access.writesOutside || saying(READ_ONLY)) {
    notes.push(
      access.writable
        ? "The sandbox refused a write outside the workspace. Write in the workspace or /tmp."
        : "The sandbox refused a write, because the action was judged read-only. Propose the write by itself.",
    );
  } else notes.push(...strays);
  const denied = saying(DENIED);
  const secrets = layout.masked.filter((path) => denied.includes(basename(path)));
  if (secrets.length > 0) {
    const names = secrets.slice(0, 5).map((path) => relative(roots[0] ?? "/", path));
    notes.push(`The sandbox hides ${names.join(", ")}. To use such a file, propose a command that names it.`);
  }
  const foreign = roots.flatMap((root) => statIfThere(root) ?? []).some(({ uid }) => uid !== process.getuid?.());
  if (saying(OTHER_OWNER) || (foreign && denied)) {
    notes.push("The sandbox can change only files of the executor's own user and group. Run it as their owner.");
  }
  if (saying(NOTHING_LISTENS)) {
    notes.push(
      "The sandbox has a loopback of its own. An operator can list a port of the machine's under execution.local_services.",
    );
  }
  if (access.writable && result.exitCode !== 0 && saying(FOLDER_RENAME)) {
    notes.push(
      "In the sandbox only `mv` can rename a folder that existed before. Use it, or start the command with " +
        "`mv DIR DIR.new && mv DIR.new DIR &&`, after which any program can.",
    );
  }
  notes.push(...folderRemoteNotes(lines, access, layout, roots));
  if (saying(TOO_LARGE))
    notes.push("The sandbox refuses a file that is far over execution.max_disk or the free space, even a sparse one.");
  const unseen = saying(MISSING)
    .match(/(?<![\w.~-])\/[\w.@+/-]+/g)
    ?.find((path) => !isShown(path, layout, roots));
  if (unseen) notes.push(`The sandbox does not show the machine's ${unseen}. It shows the workspace and toolchains.`);
  return notes;
}

/** Git takes a remote that the sandbox does not show for a missing one, and a read-only one for a broken one. */
function folderRemoteNotes(lines: string[], access: Access, layout: Layout, roots: string[]): string[] {
  const named = lines.flatMap((line) => NO_REPOSITORY.exec(line)?.slice(1) ?? []).filter(Boolean);
  const unseen = named
    .flatMap((url) => folderOf(roots[0] ?? "/", url) ?? [])
    .find((path) => !isShown(path, layout, roots));
  if (access.pushes && (unseen || lines.some((line) => UNWRITABLE_REMOTE.test(line)))) {
    return [
      "Nothing was pushed: the remote is a folder outside the workspace. The sandbox opens it only to a `git push` that is " +
        "proposed by itself, and only if it is a bare repository. Propose the push alone, or else run it without `execute`.",
    ];
  }
  if (!unseen) return [];
  return [
    `The sandbox does not show the machine's ${unseen}. Git can read a folder outside the workspace if it is a bare ` +
      "repository and one of the workspace's remotes, or if an operator lists it under execution.readable.",
  ];
}

function isShown(path: string, { mounts }: Layout, roots: string[]): boolean {
  const mount = mountOf(mounts, path);
  if (mount && (showsMachine(mount) || mount.type === "link")) return true;
  return [...roots, "/proc", "/dev"].some((root) => isWithin(path, root));
}
