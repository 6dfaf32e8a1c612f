// Questions about a proposal that change nothing. Each may need things first, as a step does.

import { redactClause, redactRuling } from "#effects";
import type { Action, ActionOf, EditPreview, GrantBounds, GrantTerms, Verdict } from "#protocol";
import { assessEdit } from "./approval/edit.ts";
import { grantTerms } from "./approval/standing-grants.ts";
import { type Draft, detailOf } from "./draft.ts";
import { describeProposal, judge, judgeDetail } from "./judge.ts";
import { proposedEvent } from "./proposed-event.ts";
import { factsOf, type ProposalRecord } from "./record.ts";
import type { Sealed } from "./sealed.ts";
import { type Need, open, orNeed, type World } from "./world.ts";

function preview<Answer>(record: ProposalRecord, world: World, work: (draft: Draft) => Answer): Answer | Need {
  return orNeed(() => work({ world, record, events: [], commands: [] }));
}

export function editPreview(record: ProposalRecord, action: Sealed<Action>, world: World): EditPreview | Need {
  return preview(record, world, (draft) => {
    const { detail, digest, judgement } = assessEdit(draft, open(draft.world, action));
    return { ...redactRuling(judgement.ruling, judgement.hide), summary: proposedEvent(detail, digest).data.summary };
  });
}

export function grantPreview(record: ProposalRecord, bounds: GrantBounds, world: World): GrantTerms | Need {
  return preview(record, world, (draft) => grantTerms(draft.record, bounds, judge(draft)));
}

/** Judges the next request of a redirect as if the agent had proposed it. An approval covered only the first. */
export function redirectPreview(
  record: ProposalRecord,
  action: ActionOf<"http">,
  world: World,
): { url: string; verdict: Verdict; objection?: string } | Need {
  return preview(record, world, (draft) => {
    const first = detailOf(draft);
    const subject = { ...first, agent: record.agent, facts: factsOf(first), guardedPaths: world.guardedPaths };
    const next = describeProposal(world.policy, { ...subject, proposal: { ...first.proposal, action } });
    const secrets = [...(first.secrets ?? []), ...(next.secrets ?? [])];
    const { ruling, hide } = judgeDetail(world, record.agent, { ...next, secrets });
    const why = redactClause(ruling.reasons.map(({ message }) => message).join(" "), hide);
    const objection = { allow: undefined, ask: `${why} Propose that request by itself.`, block: why }[ruling.verdict];
    return { url: redactClause(action.url, hide), verdict: ruling.verdict, objection };
  });
}
