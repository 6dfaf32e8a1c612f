import {
  type EventBody,
  type FinalState,
  HoldpointError,
  isFinal,
  type Proposal,
  readsSecret,
  type Status,
} from "#protocol";
import { programName } from "../program.ts";
import type { Requests, Transport } from "../transports/transport.ts";
import type { Judge } from "./judge.ts";
import { remedyFor, rememberQuestion } from "./project-rules.ts";
import { hasReadSecret, noteReport, noteSecretAskedFor, noteSecretRead } from "./session.ts";
import { keepSettled, noteSettledByYes } from "./settled.ts";
import { appendToTrail, decisionEvents, reportEvent, withoutSecrets } from "./trail.ts";

const MOST_REMEMBERED = 1000;
const STATE_BY_VERDICT = { allow: "allowed", ask: "rejected", block: "blocked" } as const;
const NOBODY_TO_ASK = "There is no server to ask, so do not try it another way: tell your user.";
const MAKE_IT_LAST = `They can run it themselves, or run \`${programName()} allow\` in this project to permit it from now on.`;

const ended = (state: FinalState, why: string): EventBody => ({ type: "ended", data: { state, why } });

/** Stands where a server would: it decides here, and keeps the trail. `hostAsks` leaves a question open. */
export function localTransport(
  judge: Judge,
  { session, hostAsks }: { session?: string; hostAsks?: boolean },
): Transport {
  const { agent, state } = judge;
  const known = new Map<string, { status: Status; session?: string; action: string }>();

  function propose(proposal: Proposal): Status {
    if (proposal.execute)
      throw new HoldpointError("invalid_request", "Only a server runs actions. Start `holdpoint up`.");
    const { id = "" } = proposal;
    const action = JSON.stringify([proposal.action, proposal.context]);
    const earlier = known.get(id);
    if (earlier?.action === action) return earlier.status;
    if (earlier) throw new HoldpointError("conflict", `The id ${id} belongs to a different action. Give each its own.`);
    const of = { state, agent, session: proposal.session };
    // The answer to a host's own prompt is not heard before the action runs, so its cost counts when it is asked.
    const judged = judge.rule(proposal, hasReadSecret(of), hostAsks ? ["allow", "ask"] : ["allow"]);
    const { shown, ruling, hide } = withoutSecrets(proposal, judged.ruling);
    const status: Status = { id, ...ruling, agent, state: STATE_BY_VERDICT[ruling.verdict], execute: false };
    const events = decisionEvents(proposal, shown, ruling);
    if (ruling.verdict === "ask") {
      const remedy = remedyFor(judged.asking, hide);
      status.next = remedy.widePatterns || remedy.worktrees ? `${NOBODY_TO_ASK} ${MAKE_IT_LAST}` : NOBODY_TO_ASK;
      rememberQuestion(state, proposal, remedy);
      const message = hostAsks && noteSettledByYes(state, id, proposal.context?.workspace, judged.asking);
      if (message) status.reasons = [...status.reasons, { rule: "remembered", message }];
    }
    if (isFinal(status.state) && !(hostAsks && ruling.verdict === "ask")) events.push(ended(status.state, status.next));
    appendToTrail(state, { agent, proposalId: id, session: proposal.session }, events);
    if (judged.ruling.effects.some(readsSecret)) {
      if (ruling.verdict === "allow") noteSecretRead(of);
      else if (hostAsks && ruling.verdict === "ask") noteSecretAskedFor(of, id);
    }
    if (known.size >= MOST_REMEMBERED) known.delete(known.keys().next().value ?? "");
    known.set(id, { status, session: proposal.session, action });
    return status;
  }

  function current(id: string): Status {
    const status = known.get(id)?.status;
    if (!status) throw new HoldpointError("not_found", `This process has no proposal ${id}. Check the id.`);
    return status;
  }

  /** The after-tool hook is another process than the one that decided, so an id need not be known here. */
  function end(id: string, final: FinalState, why: string, before: EventBody[] = []): Status {
    const entry = known.get(id);
    if (entry && isFinal(entry.status.state)) return entry.status;
    appendToTrail(state, { agent, proposalId: id, session: entry?.session ?? session }, [...before, ended(final, why)]);
    const decision = entry?.status ?? { id, verdict: "allow", risk: "safe", effects: [], reasons: [] };
    const status: Status = { ...decision, agent, execute: false, state: final, next: why };
    if (entry) entry.status = status;
    return status;
  }

  const verbs: { [Verb in keyof Requests]: (body: Requests[Verb]) => Status } = {
    propose,
    status: ({ id }) => current(id),
    cancel: ({ id }) => end(current(id).id, "cancelled", "The agent cancelled it."),
    report(report): Status {
      const { id, exitCode } = report;
      if (!known.has(id) || known.get(id)?.status.verdict === "ask") {
        noteReport({ state, agent, session }, id);
        keepSettled(state, id);
      }
      return end(id, exitCode === 0 ? "succeeded" : "failed", `It exited with ${exitCode}.`, [reportEvent(report)]);
    },
  };
  return { request: async (verb, body) => verbs[verb](body), close: async () => known.clear() };
}
