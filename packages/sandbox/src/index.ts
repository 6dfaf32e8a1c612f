import { spawn, spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { quote } from "shlex";
import { type ActionOf, type Effect, MAX_OUTPUT_BYTES, type Result } from "#protocol";

export interface ContainedRequest {
  action: ActionOf<"shell" | "file">;
  workspace: string;
  cwd: string;
  effects: Effect[];
  hidden: string[];
  bwrap: string;
  signal: AbortSignal;
}

const SYSTEM = ["/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc", "/opt"];
const BASE = [
  ...["--unshare-all", "--unshare-user", "--die-with-parent", "--new-session", "--cap-drop", "ALL"],
  ...SYSTEM.flatMap((path) => ["--ro-bind-try", path, path]),
  ...["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"],
];

function commandOf(action: ActionOf<"shell" | "file">): string {
  if (action.kind === "shell") return action.command;
  const path = quote(action.path);
  if (action.op === "read") return `cat -- ${path}`;
  if (action.op === "write") return `mkdir -p -- "$(dirname -- ${path})" && cat > ${path}`;
  if (action.op === "delete") return `rm -r -- ${path}`;
  return action.op === "move" ? `mv -T -- ${path} ${quote(action.to)}` : `chmod ${action.mode} -- ${path}`;
}

/** Runs an action in a sandbox derived from its effects. */
export function runContained(request: ContainedRequest): Promise<Result> {
  const { action, workspace, cwd, effects, hidden, bwrap, signal } = request;
  const args = [
    ...BASE,
    ...(effects.some((effect) => effect.network) ? ["--share-net"] : []),
    ...["--tmpfs", homedir()],
    ...[effects.every((effect) => effect.risk === "safe") ? "--ro-bind" : "--bind", workspace, workspace],
    ...hidden.filter((path) => existsSync(path)).flatMap((path) => ["--tmpfs", path]),
    ...["--chdir", cwd, "bash", "--norc", "-c", commandOf(action)],
  ];
  const child = spawn(bwrap, args, { env: { PATH: process.env.PATH, HOME: homedir() } });
  const output = { stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"] as const) {
    child[stream].setEncoding("utf8").on("data", (text: string) => {
      output[stream] = (output[stream] + text).slice(0, MAX_OUTPUT_BYTES);
    });
  }
  child.stdin.on("error", () => {}).end("content" in action ? action.content : "");
  signal.addEventListener("abort", () => child.kill("SIGKILL"), { once: true });
  return new Promise((resolve, reject) => {
    child.on("error", reject).on("close", (code) => resolve({ exitCode: code ?? 137, ...output }));
  });
}

export async function probeSandbox(
  bwrap: string | undefined,
): Promise<{ usable: boolean; overlay: boolean; problem?: string }> {
  if (!bwrap) return { usable: false, overlay: false, problem: "bubblewrap is not installed." };
  const plain = spawnSync(bwrap, [...BASE, "true"], { encoding: "utf8" });
  if (plain.status !== 0) return { usable: false, overlay: false, problem: plain.error?.message ?? plain.stderr };
  const overlay = spawnSync(bwrap, [...BASE, "--overlay-src", "/etc", "--tmp-overlay", "/etc", "true"]);
  return { usable: true, overlay: overlay.status === 0 };
}
