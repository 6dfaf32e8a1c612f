import { describeElevation, type ElevationTerms } from "#protocol";
import { describeDuration, effectOfRequest, type Policy } from "#rules";
import type { Elevating, ProposalDetail } from "../record.ts";

/** A request for an elevation, as the proposal that takes it through the line. Its text says all that it does. */
export function elevationProposal(policy: Policy, elevates: Elevating): ProposalDetail {
  const { seconds, by, reason } = elevates;
  const text = [
    `Elevation: lift ${describeElevation(elevates)}, for ${describeDuration(seconds * 1000)} from approval.`,
    `Asked by ${by}: ${reason}`,
  ].join("\n");
  return {
    proposal: { action: { kind: "intent", text }, on_behalf_of: by },
    context: {},
    effects: [effectOfRequest(policy, elevates)],
    elevates,
  };
}

export function termsOf({ enrolment: _enrolment, ...terms }: Elevating): ElevationTerms {
  return terms;
}
