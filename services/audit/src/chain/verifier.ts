import type { Checkpoint } from "#bus";
import type { Verification } from "#protocol";
import type { Restore } from "../comparison/restore-note.ts";
import { hashRow, type Link, type Row } from "./row.ts";

/** How far past a fault to read, to tell a move or an insertion from an edit or a removal. */
const LOOK_AHEAD = 5000;

export type Fault = Required<Pick<Verification, "fault" | "at" | "problem">>;

/** Checks rows one at a time against the row before and against signed checkpoints. It does no I/O. */
export class Verifier {
  readonly #start: Link;
  /** The furthest first, so that the next one is at the end. */
  #ahead: Checkpoint[];
  /** Those whose place holds another event. A restore further on may account for them. */
  #contradicted: (Checkpoint & { signedBefore: number })[] = [];
  readonly #restores: NonNullable<Verification["restores"]> = [];
  readonly #suspects: Row[] = [];
  #last: Link;
  #period: { from?: string; to?: string } = {};
  #signedThrough: number;
  #matched = 0;

  constructor(start: Link, checkpoints: Checkpoint[]) {
    this.#start = start;
    this.#last = start;
    this.#signedThrough = start.seq;
    this.#ahead = checkpoints.filter(({ seq }) => seq > start.seq).sort((first, second) => second.seq - first.seq);
  }

  /** Returns whether more rows are of use. */
  push(row: Row): boolean {
    if (this.#suspects.length > 0 || row.seq !== this.#last.seq + 1 || !follows(this.#last, row)) {
      return this.#suspects.push(row) < LOOK_AHEAD;
    }
    if (row.type === "restored" && !row.id.startsWith("import:")) this.#restored(JSON.parse(row.data));
    for (let next = this.#ahead.at(-1); next?.seq === row.seq; next = this.#ahead.at(-1)) {
      this.#ahead.pop();
      if (next.hash === row.hash) {
        this.#signedThrough = row.seq;
        this.#matched++;
      } else this.#contradicted.push({ ...next, signedBefore: this.#signedThrough });
    }
    this.#last = row;
    this.#period.from ??= row.recorded;
    this.#period.to = row.recorded;
    return true;
  }

  pushAll(rows: Iterable<Row>): boolean {
    for (const row of rows) if (!this.push(row)) return false;
    return true;
  }

  /** `found` is a fault that the caller saw beside the hashes. `mayStopEarly` accepts an end before a checkpoint. */
  finish({ found, mayStopEarly }: { found?: Fault; mayStopEarly?: boolean } = {}): Verification {
    const own = this.#rewritten() ?? diagnose(this.#last, this.#suspects);
    const first = found && (!own || found.at < own.at) ? found : own;
    const fault = first ?? (mayStopEarly ? undefined : this.#cutOff());
    const intact = Math.min(this.#last.seq, (fault?.at ?? Number.POSITIVE_INFINITY) - 1);
    return {
      ok: !fault,
      events: Math.max(0, intact - this.#start.seq),
      first: this.#start.seq + 1,
      ...this.#period,
      checkpoints: this.#matched,
      unsigned: Math.max(0, intact - this.#signedThrough),
      ...(this.#restores.length > 0 && { restores: this.#restores }),
      ...fault,
    };
  }

  /** Checkpoints that were signed before a restore, of events that its backup lacked, are of a chain that was given up. */
  #restored({ backedUpAt, restoredAt, after }: Restore & { after: number }): void {
    const stands = ({ seq, time }: Checkpoint): boolean => seq <= after || time >= restoredAt;
    const givenUp = [...this.#ahead, ...this.#contradicted].filter((each) => !stands(each)).length;
    this.#ahead = this.#ahead.filter(stands);
    this.#contradicted = this.#contradicted.filter(stands);
    this.#restores.push({ backedUpAt, restoredAt, after, givenUp });
  }

  #rewritten(): Fault | undefined {
    const [first] = this.#contradicted;
    if (!first) return undefined;
    const at = first.signedBefore + 1;
    const problem = `The chain was rewritten between events ${at} and ${first.seq}: it does not match the checkpoint signed there.`;
    return { fault: "rewritten", at, problem };
  }

  #cutOff(): Fault | undefined {
    const end = this.#ahead[0]?.seq;
    const at = this.#last.seq + 1;
    if (end === undefined) return undefined;
    return { fault: "cut_off", at, problem: `${stretch(at, end)} cut off the end: a checkpoint is signed at ${end}.` };
  }
}

/** Whether `row` holds the event that was written after `last`, whatever number it now bears. */
function follows(last: Link, row: Row): boolean {
  return row.hash === hashRow(last.hash, row.seq === last.seq + 1 ? row : { ...row, seq: last.seq + 1 });
}

function stretch(first: number, last: number): string {
  return first === last ? `Event ${first} was` : `Events ${first} to ${last} were`;
}

function diagnose(last: Link, suspects: Row[]): Fault | undefined {
  const [suspect] = suspects;
  if (!suspect) return undefined;
  const at = last.seq + 1;
  if (suspect.seq <= last.seq) {
    return { fault: "inserted", at, problem: `A second event numbered ${suspect.seq} was inserted.` };
  }
  const place = suspects.findIndex((row) => follows(last, row));
  const genuine = suspects[place];
  if (genuine && place > 0) {
    const next = suspects[place + 1];
    const goesOn = suspect.seq === at && (next ? follows({ seq: at, hash: genuine.hash }, next) : genuine.seq === at);
    return goesOn
      ? { fault: "inserted", at, problem: `An event was inserted before event ${at}.` }
      : { fault: "reordered", at, problem: `Event ${at} was moved: another stands in its place.` };
  }
  if (suspect.seq > at && !genuine)
    return { fault: "removed", at, problem: `${stretch(at, suspect.seq - 1)} removed.` };
  return { fault: "edited", at, problem: `Event ${at} was edited or replaced.` };
}
