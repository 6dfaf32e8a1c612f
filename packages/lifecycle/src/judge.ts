import { type Redactor, redact, redactorFor, redactRuling, secretsIn } from "#effects";
import type { Facts, Ruling, Stop } from "#protocol";
import { type Assessment, type Candidate, effectsOf, mayCarryOut, type Question, ruleOn } from "#rules";
import { amend, type Draft, detailOf } from "./draft.ts";
import { elevationsOf } from "./elevation/in-force.ts";
import type { ProposalDetail } from "./record.ts";
import { stopHalt, stopOn } from "./stops.ts";
import { need, type World } from "./world.ts";

/** An assessment, unredacted. */
export interface Judgement extends Assessment {
  /** For any text that is taken from it. */
  hide: Redactor;
}

/** The first half of `assess`, in the form in which it is stored. */
export function describeProposal(policy: World["policy"], subject: Candidate): ProposalDetail {
  const { proposal, context, facts } = subject;
  const kept = proposal.execute ? { proposal, facts } : { proposal: { ...proposal, facts } };
  return { ...kept, context, effects: effectsOf(policy, subject), secrets: secretsIn(proposal.action, facts) };
}

/** A proposal classified anew with these facts, under the policy now in force. Nothing measured carries over. */
export function withFacts(world: World, agent: string, before: ProposalDetail, facts: Facts): ProposalDetail {
  const { proposal, context } = before;
  const detail = describeProposal(world.policy, { agent, proposal, context, facts, guardedPaths: world.guardedPaths });
  // The classifier may guard a state folder that this replica does not know.
  const tampering = before.effects.filter(({ kind }) => kind === "guard.tamper");
  return { ...detail, effects: [...detail.effects, ...tampering] };
}

/** The second half of `assess`, with what is remembered of the agent. It uses up no limit. */
export function judgeDetail(world: World, agent: string, detail: ProposalDetail, more?: Partial<Question>): Judgement {
  const asked: Question = { agent, ...detail, now: new Date(world.now), ...more };
  const question = { ...asked, ...recall(world, asked) };
  return { ...ruleOn(world.policy, question, world.agent.workspace), hide: redactorFor(detail.secrets) };
}

export function judge(draft: Draft, more?: Partial<Question>): Judgement {
  return judgeDetail(draft.world, draft.record.agent, detailOf(draft), more);
}

function recall(world: World, { proposal, context, effects, measured = [] }: Question): Partial<Question> {
  const { session } = proposal;
  const stops = world.stops.filter((stop) => reaches(stop, session, context.workspace));
  const stop = stopOn(world, stops, session);
  if (stop) return { halt: stopHalt(stop) };
  const secretRead = [...effects, ...measured].some(mayCarryOut) && need(world, "secretRead", { session });
  return {
    tightened: world.tightened || undefined,
    secretRead: secretRead || undefined,
    elevations: elevationsOf(world),
  };
}

/** A pause in one workspace leaves the others alone. Its own session does not escape it by naming a folder inside. */
function reaches(stop: Stop, session = "", workspace?: string): boolean {
  if (stop.workspace === undefined || workspace === undefined) return true;
  // A stop is shown and recorded, so its workspace is stored redacted.
  const shown = redact(workspace);
  return shown === stop.workspace || (session === stop.session && shown.startsWith(`${stop.workspace}/`));
}

export function reword(judgement: Judgement, fields: Partial<Ruling>): Judgement {
  return { ...judgement, ruling: { ...judgement.ruling, ...fields } };
}

/** Records a judgement's ruling, in place of any that this step was about to record. */
export function adopt(draft: Draft, { policy, question, ruling, hide }: Judgement): Draft {
  const { secretRead, tightened, halt } = question;
  const memory = secretRead || tightened || halt ? { secretRead, tightened, halted: halt && true } : undefined;
  return recordRuling(amend(draft, { policyHash: policy.hash }), redactRuling(ruling, hide), memory);
}

export function recordRuling(draft: Draft, ruling: Ruling, memory: Ruling["memory"]): Draft {
  const data = { ...ruling, policyHash: draft.record.policyHash, memory };
  const others = draft.events.filter(({ type }) => type !== "decided");
  return { ...amend(draft, { ruling }), events: [...others, { type: "decided", data }] };
}
