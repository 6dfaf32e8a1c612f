import { type Effect, type Result, type Ruling, sha256 } from "#protocol";
import { shorten } from "../deciding/finding.ts";
import type { Halt } from "../question.ts";
import type { Account, Excess } from "./account.ts";
import { describeDuration } from "./duration.ts";

/** Proposals with no session id cannot start a new session, so theirs starts afresh after this long a silence. */
export const UNNAMED_SESSION_IDLE_MS = 3_600_000;

const LATEST_KEPT = 3;
const KINDS_SHOWN = 6;

/** Notes a proposal for the summary that is given when a limit ends the session. */
export function noteInDiary(account: Account, { verdict, effects }: Ruling, summary: string): Account {
  const { verdicts = {}, kinds: before = {}, latest = [] } = account.diary ?? {};
  const kinds = { ...before };
  for (const kind of new Set(verdict === "block" ? [] : effects.map((effect) => effect.kind)))
    kinds[kind] = (kinds[kind] ?? 0) + 1;
  const diary = {
    verdicts: { ...verdicts, [verdict]: (verdicts[verdict] ?? 0) + 1 },
    kinds,
    latest: [...latest, shorten(summary)].slice(-LATEST_KEPT),
  };
  return { ...account, diary };
}

function summarise({ diary, startedAt, activeAt }: Account): string {
  if (!diary) return "";
  const { allow = 0, ask = 0, block = 0 } = diary.verdicts;
  const kinds = Object.entries(diary.kinds).sort(([, first], [, second]) => second - first);
  const counts = kinds.slice(0, KINDS_SHOWN).map(([kind, count]) => `${count} ${kind}`);
  return [
    ` Actions in this session, over ${describeDuration(activeAt - startedAt)}: ${allow} allowed, ${ask} held for approval, ${block} blocked.`,
    counts.length > 0 ? ` Effects: ${counts.join(", ")}.` : "",
    ` The latest: ${diary.latest.map((summary) => JSON.stringify(summary)).join(", ")}.`,
  ].join("");
}

/** What an agent is told when a limit has no room. `account` is the one that holds the meter. */
export function limitHalt({ meter, freeAt }: Excess, account: Account, now: number): Halt {
  const message = `This would pass the limit of ${meter.title}.`;
  if (meter.periodMs === undefined) {
    const next = "Stop here, and tell the person you work for what is done and what is left.";
    return { rule: meter.rule, message: message + summarise(account), next };
  }
  const next =
    freeAt === undefined
      ? "It is more than the limit allows at once. Do less in one action, or tell the person you work for."
      : `There is room again in ${describeDuration(freeAt - now)}. Until then, do not try it another way.`;
  return { rule: meter.rule, message, next };
}

// Clock times and durations differ between two runs that fail in the same way.
const TIMING = /\b\d\d?:\d\d:\d\d(\.\d{1,9})?|\b\d{1,12}(\.\d{1,9})? ?(ms|s|sec|seconds)\b/g;

/** Two failures are the same when one action gave the same exit code and output, timings apart. It starts with the digest. */
export function failureFingerprint(digest: string, { exitCode, stdout, stderr }: Result): string {
  return digest + sha256([exitCode, stdout, stderr].join("\0").replace(TIMING, "T"));
}

/** Polling and searching fail by design, also where their output is kept in a temporary file. */
export function onlyReads(effects: readonly Effect[]): boolean {
  const reads = ({ kind }: Effect): boolean => kind.endsWith(".read");
  const savesOutput = ({ kind, scope }: Effect): boolean => kind === "filesystem.write" && scope === "temp";
  return effects.some(reads) && effects.every((effect) => reads(effect) || savesOutput(effect));
}

export interface Failure {
  fingerprint: string;
  ticket: string;
  /** How many in a row cause a pause. */
  limit: number;
}

/** A full streak is kept until another failure starts a new one, so that handling its last again gives the same count. */
export function noteFailure(account: Account, { fingerprint, ticket, limit }: Failure, now: number): Account {
  const earlier = account.failure?.fingerprint === fingerprint ? account.failure.tickets : [];
  if (earlier.includes(ticket)) return account;
  const tickets = earlier.length < limit ? [...earlier, ticket] : [ticket];
  return { ...account, activeAt: now, failure: { fingerprint, tickets } };
}

export function forgetFailure(account: Account): Account {
  return account.failure ? { ...account, failure: undefined } : account;
}
