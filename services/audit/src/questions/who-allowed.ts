import type { ProposalRow, Reason, StoredEvent } from "#protocol";

interface Story {
  row: ProposalRow;
  /** In the order in which they happened. */
  events: StoredEvent[];
  /** Those of the proposal whose request it shared, or else its own. */
  request: StoredEvent[];
  /** The giving of the grant that it used. */
  grant?: StoredEvent;
}

const lastOf = (events: StoredEvent[], ...types: string[]): StoredEvent | undefined =>
  events.findLast(({ type }) => types.includes(type));

function rulesIn(decision: StoredEvent | undefined): string {
  const { reasons = [], policyHash = "" } = (decision?.data ?? {}) as { reasons?: Reason[]; policyHash?: string };
  const rules = [...new Set(reasons.map(({ rule }) => rule))].join(", ") || "its defaults";
  return `${rules} (policy ${policyHash.slice(0, 12)})`;
}

/** The last counted vote of each of these people, or of anyone. */
function votesIn(request: StoredEvent[], choice: string, voters?: string[]): string {
  const votes = request.filter(({ type, data }) => type === "voted" && data.counted && data.choice === choice);
  return [...new Map(votes.map((vote) => [String(vote.data.voter), vote]))]
    .filter(([voter]) => voters?.includes(voter) ?? true)
    .map(([voter, { time, data }]) => `${voter} (through ${data.channel}, at ${time})`)
    .join(" and ");
}

function whyNobody({ row, events, request }: Story, rules: string, shared: string): string {
  const rejections = votesIn(request, "reject");
  if (row.state === "blocked") {
    const blocker = row.verdict === "block" ? rules : rulesIn(lastOf(request, "decided"));
    const approvals = votesIn(request, "approve", row.approvers);
    const earlier = [
      row.edited_by && `an edit by ${row.edited_by}`,
      approvals && `the approval of ${approvals}`,
      lastOf(request, "approved")?.data.by === "fallback" && "the fallback had let it go ahead",
    ].filter(Boolean);
    if (earlier.length > 0) return `It was blocked by ${blocker}${shared}, after ${earlier.join(" and ")}.`;
    return `Nobody allowed it: it was blocked by ${blocker}${shared}.`;
  }
  if (row.state === "rejected" && rejections) return `Nobody allowed it: it was rejected by ${rejections}${shared}.`;
  if (row.state === "rejected" && row.edited_by) {
    const approvals = votesIn(request, "approve", row.approvers);
    return `It did not run: ${row.edited_by} edited it${shared}, and the agent was told to propose the edit instead${approvals && `, which ${approvals} approved`}.`;
  }
  const ending = lastOf(events, "ended")?.data.why;
  if (ending !== undefined && !lastOf(events, "requested", "joined"))
    return `Nobody allowed it, and no person was asked. ${ending}`;
  return `Nobody allowed it: it asked because of ${rules}, and is ${row.state}${shared}.`;
}

/** Who allowed a proposal, or why nobody did, in a sentence or two. */
export function whoAllowed(story: Story): string {
  const { row, events } = story;
  const under = (lastOf(events, "decided", "modified")?.data.elevations as string[] | undefined)?.join(" and ");
  if (!under || !row.allowed_by) return whoAnswered(story);
  if (row.allowed_by !== "rule") return `${whoAnswered(story)} It was decided under the elevation ${under}.`;
  return `Allowed under the elevation ${under}, so no person was asked. \`holdpoint elevations show\` says who approved that.`;
}

function whoAnswered(story: Story): string {
  const { row, events, request, grant } = story;
  const rules = rulesIn(lastOf(events, "decided", "modified"));
  const shared = row.joined && `, on the request ${row.joined} for the same action`;
  const editor = lastOf(request, "modified")?.data.by;
  const edited = editor ? `, after an edit by ${editor}` : "";
  switch (row.allowed_by) {
    case "rule": {
      const wasAsked = lastOf(events, "requested", "joined");
      const allowing = rulesIn(lastOf(request, "decided"));
      return `Allowed by a rule: ${allowing}${shared}. ${wasAsked ? "People were asked at first, but it was decided afresh." : "No person was asked."}`;
    }
    case "edit":
      return `Edited by ${votesIn(request, "modify", [row.edited_by])}${shared}. The edit was allowed by ${rulesIn(lastOf(request, "decided", "modified"))}.`;
    case "fallback":
      return `Allowed by the fallback${shared}${edited}: it was not approved in time. It asked because of ${rules}.`;
    case "vote": {
      const votes = votesIn(request, "approve", row.approvers);
      return `Allowed by ${votes ? `the vote of ${votes}` : "a vote"}${shared}${edited}.`;
    }
    case "grant": {
      const given = grant ? `, which ${grant.data.by} gave at ${grant.time} on the request ${grant.proposal_id}` : "";
      return `Allowed by a standing grant: ${lastOf(events, "grant_used")?.data.grant}${given}.`;
    }
    default:
      // With no server, a question goes to the host's own prompt, whose answer a hook is not told.
      if (row.imported && row.verdict === "ask" && row.outcome_from === "agent")
        return `It asked because of ${rules}, with no server. The agent's host put the question, and it then ran.`;
      return whyNobody(story, rules, shared);
  }
}
