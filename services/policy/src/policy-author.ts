import { execFile } from "node:child_process";
import { stat } from "node:fs/promises";
import { basename, dirname } from "node:path";
import { promisify } from "node:util";

const LOOK_UP_MS = 2000;

function output(program: string, args: string[], cwd: string): Promise<string | undefined> {
  const env = { PATH: process.env.PATH, GIT_NO_LAZY_FETCH: "1" };
  return promisify(execFile)(program, args, { cwd, env, timeout: LOOK_UP_MS, maxBuffer: Infinity }).then(
    ({ stdout }) => stdout,
    () => undefined,
  );
}

/** Who made a policy, as far as its file tells: the author of its last commit if git holds this text, else its owner. */
export async function authorOf(path: string, text: string): Promise<{ by?: string; commit?: string }> {
  const [folder, file] = [dirname(path), `./${basename(path)}`];
  // Neither command runs a filter, a hook or any other program that the repository names.
  if ((await output("git", ["cat-file", "blob", `HEAD:${file}`], folder)) === text) {
    const last = await output(
      "git",
      ["log", "-1", "--no-show-signature", "--format=%H%n%an <%ae>", "--", file],
      folder,
    );
    const [commit, by] = last?.split("\n") ?? [];
    if (by) return { by, commit };
  }
  const { uid } = await stat(path).catch(() => ({ uid: undefined }));
  if (uid === undefined) return {};
  return { by: (await output("id", ["-nu", String(uid)], "/"))?.trim() || `user ${uid}` };
}
