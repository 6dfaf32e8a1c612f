import { z } from "zod";
import { type Checkpoint, Keyring } from "#bus";
import { HoldpointError, type Progress, type Verification } from "#protocol";
import { openCheckpoints, startOf } from "./checkpoints.ts";
import type { Link, Row } from "./row.ts";
import { type Fault, Verifier } from "./verifier.ts";

const PROGRESS_EVERY = 20_000;

const lineSchema = z.strictObject({
  seq: z.int(),
  version: z.int(),
  recorded: z.string(),
  id: z.string(),
  time: z.string(),
  type: z.string(),
  agent: z.string(),
  proposal_id: z.string(),
  session: z.string(),
  trace_id: z.string(),
  data: z.unknown(),
  hash: z.string(),
  previous: z.string(),
});

export interface ExportCheck {
  lines: AsyncIterable<string> | Iterable<string>;
  /** Public keys, in PEM. */
  keys: string;
  checkpoints: { key: string }[];
  /** Accept a file that covers only a part of the record. */
  partial?: boolean;
}

/** Checks a JSONL export with nothing but the auditor's own keys and checkpoints. */
export async function* verifyExport(check: ExportCheck): AsyncGenerator<Progress | Verification> {
  const checkpoints = openCheckpoints(check.checkpoints, keyringsFor(check), "the checkpoint file");
  let verifier: Verifier | undefined;
  let found: Fault | undefined;
  let last: Link = startOf(checkpoints);
  let number = 0;
  for await (const line of check.lines) {
    number++;
    if (line.trim() === "") continue;
    const row = readLine(line.trim());
    if (!row && !verifier) {
      const next = "Give a file from `holdpoint audit export --format jsonl`.";
      throw new HoldpointError("invalid_request", `Line ${number} is not an exported event. ${next}`);
    }
    if (!row) {
      found = { fault: "edited", at: last.seq + 1, problem: `Line ${number} is not an exported event.` };
      break;
    }
    verifier ??= new Verifier(beginning(row, checkpoints, check.partial), checkpoints);
    const misnamed = number > 1 && row.seq === last.seq + 1 && row.previous !== last.hash;
    if (misnamed) found ??= { fault: "edited", at: row.seq, problem: `Event ${row.seq} names the wrong predecessor.` };
    if (!verifier.push(row)) break;
    last = row;
    if (number % PROGRESS_EVERY === 0) yield { checked: number };
  }
  const verification = (verifier ?? new Verifier(last, checkpoints)).finish({ found, mayStopEarly: check.partial });
  const problem = "No checkpoint falls among these events, so nothing vouches for them.";
  yield verification.ok && verification.checkpoints === 0 ? { ...verification, ok: false, problem } : verification;
}

/** A first row vouches for its own predecessor only where it may be first: the later checkpoints then cover it. */
function beginning(first: Row & { previous: string }, checkpoints: Checkpoint[], partial = false): Link {
  const signed = startOf(checkpoints);
  return partial || first.seq <= signed.seq ? { seq: first.seq - 1, hash: first.previous } : signed;
}

function readLine(line: string): (Row & { previous: string }) | undefined {
  try {
    const written: unknown = JSON.parse(line);
    // A key that stands twice would be read one way here, and another way by other programs.
    if (JSON.stringify(written) !== line) return undefined;
    const row = lineSchema.parse(written);
    return { ...row, data: JSON.stringify(row.data) };
  } catch {
    return undefined;
  }
}

function keyringsFor({ keys, checkpoints }: ExportCheck): Keyring[] {
  const ids = [...new Set(checkpoints.map(({ key }) => key))];
  const pems = keys.match(/-----BEGIN PUBLIC KEY-----[^-]+-----END PUBLIC KEY-----/g) ?? [keys];
  try {
    return pems.map(
      (publicKey) => new Keyring({ verifying: ids.map((id) => ({ id, signer: "audit", publicKey })), data: [] }),
    );
  } catch {
    throw new HoldpointError(
      "invalid_request",
      "The key file holds no public key. Get one with `holdpoint audit key`.",
    );
  }
}
