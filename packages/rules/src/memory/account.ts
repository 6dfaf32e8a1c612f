import type { EffectKind, Verdict } from "#protocol";
import type { Meter } from "./limits.ts";

/** What is remembered of one session, agent or group. Times are milliseconds since 1970. */
export interface Account {
  startedAt: number;
  activeAt: number;
  /** By meter: amounts, each with the time at which it is forgotten. */
  used: Record<string, [until: number, amount: number][]>;
  /** The latest charges, so that a proposal that is handled again is not counted again, and can be refunded. */
  receipts: [ticket: string, at: number, amounts?: Amount[]][];
  /** By meter: the proposal whose refusal raised an alert, and until when no other does. */
  told: Record<string, [ticket: string, until: number]>;
  secretRead?: boolean;
  /** The latest failure, and the proposals that have had it in a row. */
  failure?: { fingerprint: string; tickets: string[] };
  diary?: { verdicts: Partial<Record<Verdict, number>>; kinds: Partial<Record<EffectKind, number>>; latest: string[] };
}

type Amount = [meter: string, until: number, amount: number];

const NEVER = Number.MAX_SAFE_INTEGER;
/** Amounts are grouped into this many slots a period, and kept until their slot has wholly passed. */
const SLOTS = 120;
const RECEIPT_MS = 3_600_000;
const MOST_RECEIPTS = 512;

export function newAccount(now: number): Account {
  return { startedAt: now, activeAt: now, used: {}, receipts: [], told: {} };
}

/** A meter that has no room for a proposal. */
export interface Excess {
  meter: Meter;
  /** When there will be room, if waiting helps. */
  freeAt?: number;
  /** No alert for this limit is recent, so this refusal should raise one. */
  news: boolean;
}

/** Who charges, and when. The same ticket is counted once. */
export interface Stamp {
  ticket: string;
  now: number;
}

function slotEnd({ periodMs }: Meter, now: number): number {
  if (periodMs === undefined) return NEVER;
  const slot = Math.ceil(periodMs / SLOTS);
  return Math.ceil((now + periodMs) / slot) * slot;
}

function excessOf(account: Account, meter: Meter, { ticket, now }: Stamp): Excess | undefined {
  const slots = (account.used[meter.id] ?? []).filter(([until]) => until > now);
  const used = slots.reduce((sum, [, amount]) => sum + amount, 0);
  let over = (meter.amount === "age" ? now - account.startedAt : used + meter.amount) - meter.max;
  if (over <= 0) return undefined;
  const freeAt = slots.find(([, amount]) => {
    over -= amount;
    return over <= 0;
  })?.[0];
  const [teller, until = 0] = account.told[meter.id] ?? [];
  return { meter, freeAt: freeAt === NEVER ? undefined : freeAt, news: teller === ticket || until <= now };
}

/** Several limits may read one count, which is added to once. */
function amountsOf(meters: readonly Meter[], now: number): Amount[] {
  return [...new Map(meters.map((each) => [each.id, each])).values()].flatMap((meter): Amount[] =>
    meter.amount === "age" ? [] : [[meter.id, slotEnd(meter, now), meter.amount]],
  );
}

function add(account: Account, amounts: Amount[], now: number, sign: 1 | -1): Account["used"] {
  const used: Account["used"] = {};
  for (const [id, slots] of Object.entries(account.used)) {
    const live = slots.filter(([until]) => until > now);
    if (live.length > 0) used[id] = live;
  }
  for (const [id, until, amount] of amounts) {
    const slots = new Map(used[id]);
    slots.set(until, Math.max(0, (slots.get(until) ?? 0) + sign * amount));
    used[id] = [...slots].sort(([first], [second]) => first - second);
  }
  return used;
}

export function hasReceipt(account: Account, ticket: string): boolean {
  return account.receipts.some(([held]) => held === ticket);
}

/** `account` is the same object when nothing changed. A `refusal` means that nothing was counted. */
export interface Charged {
  account: Account;
  refusal?: Excess;
  observed: Excess[];
}

/** Counts a proposal on all the meters or on none. `look` only says whether there is room. */
export function charge(account: Account, meters: readonly Meter[], stamp: Stamp, how: "take" | "look"): Charged {
  const { ticket, now } = stamp;
  if (hasReceipt(account, ticket)) return { account, observed: [] };
  const excesses = meters.flatMap((meter) => excessOf(account, meter, stamp) ?? []);
  const observed = excesses.filter(({ meter }) => meter.observed);
  const refusal = excesses.find(({ meter }) => !meter.observed);
  if (refusal?.news) {
    const told: Account["told"] = { ...account.told, [refusal.meter.id]: [ticket, slotEnd(refusal.meter, now)] };
    return { account: { ...account, told }, refusal, observed };
  }
  if (refusal || how === "look") return { account, refusal, observed };
  const receipts = account.receipts.filter(([, at]) => now - at < RECEIPT_MS).slice(1 - MOST_RECEIPTS);
  const amounts = amountsOf(meters, now);
  receipts.push([ticket, now, amounts]);
  return { account: { ...account, activeAt: now, used: add(account, amounts, now, 1), receipts }, observed };
}

/** Takes back the charges whose tickets are picked. */
export function refund(account: Account, isPicked: (ticket: string) => boolean, now: number): Account {
  const picked = account.receipts.filter(([ticket]) => isPicked(ticket));
  if (picked.length === 0) return account;
  const amounts = picked.flatMap(([, , each = []]) => each);
  const receipts = account.receipts.filter((receipt) => !picked.includes(receipt));
  return { ...account, used: add(account, amounts, now, -1), receipts };
}
