import { type LiveOutput, type Result, visible } from "#protocol";
import { inline } from "../output.ts";

const STREAMS = ["stdout", "stderr"] as const;

/** Passes a command's output on as it comes. On a terminal it cannot restyle the screen; a pipe gets it unchanged. */
export class RunOutput {
  readonly #shown: LiveOutput = { stdout: "", stderr: "" };

  get offsets(): { stdout: number; stderr: number } {
    return { stdout: this.#shown.stdout.length, stderr: this.#shown.stderr.length };
  }

  add(more: LiveOutput): void {
    for (const stream of STREAMS) {
      // Half a character waits for its other half.
      const text = more[stream].replace(/[\ud800-\udbff]$/, "");
      this.#shown[stream] += text;
      process[stream].write(process[stream].isTTY ? visible(text) : text);
    }
  }

  /** Prints what the result holds beyond what was shown. A command that was started again is shown whole. */
  finish(result: Result): void {
    const rest = (stream: keyof LiveOutput): string => {
      const [shown, all] = [this.#shown[stream], result[stream]];
      if (shown.startsWith(all)) return "";
      return all.startsWith(shown) ? all.slice(shown.length) : all;
    };
    this.add({ stdout: rest("stdout"), stderr: rest("stderr") });
    const dropped = result.truncated ? ["Output beyond the limit was dropped."] : [];
    for (const note of [...dropped, ...(result.notes ?? [])]) console.error(`holdpoint: ${inline(note)}`);
  }
}
