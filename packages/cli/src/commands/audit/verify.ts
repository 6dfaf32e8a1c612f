import { HoldpointError, type Progress, type Verification } from "#protocol";
import { askLines } from "./ask.ts";
import { linesOf, readCheckpoints, readText } from "./files.ts";

const QUIET_PROGRESS_MS = 5000;

export interface VerifyOptions {
  key?: string;
  checkpoint?: string;
  partial?: boolean;
}

/** Verifies an export where a file is named, and otherwise the record itself. Progress goes to standard error. */
export async function verify(file: string | undefined, options: VerifyOptions): Promise<Verification> {
  let shown = Date.now();
  let outcome: Verification | undefined;
  for await (const report of await reports(file, options)) {
    if ("ok" in report) outcome = report;
    else if (process.stderr.isTTY) process.stderr.write(`\r${progressLine(report)}`);
    else if (Date.now() - shown > QUIET_PROGRESS_MS) {
      shown = Date.now();
      console.error(progressLine(report));
    }
  }
  if (process.stderr.isTTY) process.stderr.write("\r\x1b[K");
  if (outcome) return outcome;
  throw new HoldpointError("unavailable", "The check ended without an outcome. Try again.");
}

function progressLine({ checked, total }: Progress): string {
  return `checked ${checked}${total ? ` of ${total} events (${Math.floor((100 * checked) / total)}%)` : " events"}`;
}

async function reports(
  file: string | undefined,
  { key, checkpoint, partial }: VerifyOptions,
): Promise<AsyncIterable<Progress | Verification>> {
  const checkpoints = checkpoint ? await readCheckpoints(checkpoint) : undefined;
  if (!file && (key || partial))
    throw new HoldpointError("invalid_request", "--key and --partial are for an export. Name its file.");
  if (!file) return askLines("verify", { checkpoints });
  if (!key || !checkpoints) {
    const next = "Give --key and --checkpoint, from `holdpoint audit key` and `holdpoint audit checkpoint`.";
    throw new HoldpointError("invalid_request", `An export is checked against your own key and checkpoint. ${next}`);
  }
  const { verifyExport } = await import("#services/audit");
  return verifyExport({ lines: linesOf(file), keys: await readText(key), checkpoints, partial });
}
