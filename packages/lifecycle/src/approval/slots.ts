// Each agent has a list of request slots. One write to it both finds a request to join and enforces the cap.
import { isFinal } from "#protocol";
import type { ProposalRecord } from "../record.ts";

const MOST_JOINED = 500;
/** How long an answer waits for the agent to come back with the same action. */
export const ANSWER_KEPT_MS = 30 * 60_000;

/** A proposal that waits, or whose answer a retry may still take. */
export interface RequestSlot {
  id: string;
  /** The questions that it stands for: its own, and that of an edit. */
  keys: string[];
  joined?: string;
  answered?: boolean;
  /** In milliseconds. It is dropped then, should nothing else have removed it. */
  until: number;
}

export interface SlotRequest {
  id: string;
  key: string;
  /** The key by which this action is known if it is an approver's edit. */
  editKey: string;
  /** It is such an edit, of a request that has its slot already. */
  isEdit: boolean;
  /** It is new, and its agent runs it, so an answer that is on its way to an earlier repeat could serve it. */
  mayInherit: boolean;
  deadline: string;
  /** How many requests may wait. */
  most: number;
  /** Earlier requests for the same action that have nothing to offer it. */
  passed: string[];
}

export type SlotAnswer =
  { type: "own"; isLast: boolean } | { type: "shared"; with: string; isItsEdit: boolean } | { type: "full" };

export function takeSlot(all: RequestSlot[], request: SlotRequest, now: number): [RequestSlot[], SlotAnswer] {
  const { id, key, editKey, most, passed } = request;
  const isSpent = (slot: RequestSlot): boolean => passed.includes(slot.id) && !!slot.answered && slot.keys.length === 1;
  const others = all.filter((slot) => slot.id !== id && slot.until > now && !isSpent(slot));
  const own: RequestSlot = { id, keys: [key], until: Date.parse(request.deadline) + ANSWER_KEPT_MS };
  if (request.isEdit) {
    const keys = [all.find((slot) => slot.id === id)?.keys[0] ?? key, editKey];
    return [[...others, { ...own, keys }], { type: "own", isLast: false }];
  }
  const candidates = others.filter((slot) => !slot.joined && !passed.includes(slot.id));
  const isAlike = ({ keys }: RequestSlot): boolean => keys.includes(key) || keys.includes(editKey);
  const alike = candidates.findLast(isAlike) ?? heirs(others, request).findLast(isAlike);
  if (alike) {
    if (!alike.answered && others.filter(({ joined }) => joined).length >= MOST_JOINED) return [all, { type: "full" }];
    const answer = { type: "shared", with: alike.id, isItsEdit: alike.keys.includes(editKey) } as const;
    return [[...others, { ...own, joined: alike.id }], answer];
  }
  const waiting = candidates.filter(({ answered }) => !answered).length;
  return waiting >= most ? [all, { type: "full" }] : [[...others, own], { type: "own", isLast: waiting + 1 === most }];
}

/** Repeats whose request is over. One may have taken its answer, a moment before its own slot says so. */
function heirs(others: RequestSlot[], { id, mayInherit, passed }: SlotRequest): RequestSlot[] {
  if (!mayInherit) return [];
  const left = others.filter((slot) => !passed.includes(slot.id));
  const standing = new Set([id, ...left.map((slot) => slot.id)]);
  return left.filter(({ joined }) => joined && !standing.has(joined));
}

/** Brings a proposal's slot into line with its record. It returns the same list where nothing changes. */
export function settleSlot(all: RequestSlot[], record: ProposalRecord): RequestSlot[] {
  const { id, state, execute, approval, changedAt } = record;
  const own = all.find((slot) => slot.id === id);
  if (!own) return all;
  const replace = (fields: Partial<RequestSlot>): RequestSlot[] =>
    all.map((slot) => (slot === own ? { ...slot, ...fields } : slot));
  if (approval && state === "pending") {
    const isRight = !own.answered && own.joined === approval.joined;
    const until = Date.parse(approval.deadline) + ANSWER_KEPT_MS;
    return isRight ? all : replace({ answered: undefined, joined: approval.joined, until });
  }
  // What the executor runs may ask again, and its repeats share its result.
  if (execute && !isFinal(state)) return all;
  // An answer that the agent may not have heard keeps its slot, for a retry to find.
  if (approval && !execute && (state === "approved" || state === "rejected")) {
    return replace({ joined: undefined, answered: true, until: Date.parse(changedAt) + ANSWER_KEPT_MS });
  }
  return all.filter((slot) => slot !== own);
}
