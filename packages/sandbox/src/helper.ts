import { spawn } from "node:child_process";
import { buffer } from "node:stream/consumers";

export interface HelperResult {
  /** -1 when the program could not be started, or was killed. */
  code: number;
  stdout: Buffer;
  stderr: string;
}

export interface HelperOptions {
  env?: NodeJS.ProcessEnv;
  input?: Buffer;
  /** Becomes the program's descriptor 3. */
  descriptor?: number;
  signal?: AbortSignal;
}

/** Runs one of the machine's own tools, outside any sandbox. */
export async function runHelper(program: string, args: string[], options: HelperOptions = {}): Promise<HelperResult> {
  const { env, input, descriptor, signal } = options;
  const child = spawn(program, args, {
    cwd: "/",
    env,
    signal,
    stdio: ["pipe", "pipe", "pipe", descriptor ?? "ignore"],
  });
  const ended = new Promise<number | Error>((resolve) => {
    child.on("error", resolve).on("close", (code) => resolve(code ?? -1));
  });
  child.stdin?.on("error", () => {}).end(input);
  const [end, stdout = Buffer.alloc(0), stderr] = await Promise.all([
    ended,
    child.stdout ? buffer(child.stdout) : undefined,
    child.stderr ? buffer(child.stderr) : undefined,
  ]);
  if (end instanceof Error) return { code: -1, stdout, stderr: end.message };
  return { code: end, stdout, stderr: String(stderr ?? "").trim() };
}

/** Bytes on disk below the folders. */
export async function diskUsage(folders: string[]): Promise<number> {
  const { stdout } = await runHelper("du", ["-skc", "--", ...folders]);
  return 1024 * (Number.parseInt(stdout.toString().trim().split("\n").at(-1) ?? "", 10) || 0);
}
