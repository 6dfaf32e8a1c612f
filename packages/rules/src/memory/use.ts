import { EFFECT_KINDS, type Effect, type LimitUse } from "#protocol";
import type { Policy } from "../deciding/model.ts";
import type { Account } from "./account.ts";
import { type Charge, chargesFor, countsCost, type Meter, sessionAccount, visitMeters } from "./limits.ts";

/** Every limit that covers an agent and some of its sessions, by account. */
export function limitsOn(policy: Policy, agent: string, sessions: string[]): Charge[] {
  // An action with every kind of effect and a cost meets them all.
  const effects = EFFECT_KINDS.map(
    (kind): Effect => ({ kind, target: "", scope: "unknown", network: false, risk: "safe", why: "" }),
  );
  const proposal = { action: { kind: "intent" as const, text: "" }, cost: 1 };
  const charges = chargesFor(policy, { agent, proposal, context: {}, effects, now: new Date(0) });
  const [ofSession, ...others] = charges;
  const meters = [
    ...visitMeters(policy, agent),
    ...(ofSession?.meters ?? []).filter(({ max }) => Number.isFinite(max)),
  ];
  return [...others, ...sessions.map((session) => ({ account: sessionAccount(agent, session), meters }))];
}

/** How much of a limit is used: in actions, effects, cost, or seconds of a session's length. */
export function useOf(meter: Meter, account: Account | undefined, now: number): LimitUse {
  const { id, title, amount, max } = meter;
  if (amount === "age")
    return { title, used: account ? Math.round((account.activeAt - account.startedAt) / 1000) : 0, max: max / 1000 };
  const used = (account?.used[id] ?? []).reduce((sum, [until, part]) => (until > now ? sum + part : sum), 0);
  const unit = countsCost(meter) ? 1e6 : 1;
  return { title, used: used / unit, max: max / unit };
}
