import type { Policy } from "../deciding/model.ts";
import type { Halt, Question } from "../question.ts";
import { type Account, charge, newAccount } from "./account.ts";
import { chargesFor, onCostOnly } from "./limits.ts";
import { limitHalt } from "./session.ts";

/** By the account's name, as JSON. */
export type Accounts = Record<string, Account>;

/** Takes an action's cost from every limit on cost, or from none. It serves callers that have no server. */
export function chargeCost(policy: Policy, question: Question, before: Accounts): { accounts: Accounts; halt?: Halt } {
  const now = question.now.getTime();
  const accounts = { ...before };
  for (const { account: name, meters } of onCostOnly(chargesFor(policy, question))) {
    const key = JSON.stringify(name);
    const { account, refusal } = charge(before[key] ?? newAccount(now), meters, { ticket: "", now }, "take");
    if (refusal) return { accounts: before, halt: limitHalt(refusal, account, now) };
    // Nothing is handled twice without a server, so no receipt is needed.
    accounts[key] = { ...account, receipts: [] };
  }
  return { accounts };
}
