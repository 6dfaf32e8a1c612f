import type { Action, Choice, GrantBounds, ProposalRef } from "#protocol";
import type { Sealed } from "../sealed.ts";

/** Who answered, and where. */
export interface Origin {
  /** A person's name, or `slack:U123` for a chat user who is linked to none. */
  voter: string;
  channel: string;
  /** Their id on the chat platform that `channel` names. */
  user?: string;
}

interface Answer extends Origin {
  voteId: string;
  choice: Choice;
  time: string;
  /** Redacted, since votes are kept in workflow histories. */
  note?: string;
}

export interface Vote extends ProposalRef, Answer {
  digest: string;
  confirm?: string;
  action?: Sealed<Action>;
  grant?: GrantBounds;
}

export type VerifiedVote = Vote & Pick<Receipt, "key">;

/** What became of a vote. */
export interface Receipt extends Answer {
  /** The id of the key that signed the vote. */
  key?: string;
  /** Why it was not counted. */
  refusal?: VoteRefusal;
  lapsed?: boolean;
  /** The routes that an approval counted on. */
  routes?: string[];
}

export interface VoteRefusal {
  code: "late" | "repeated" | "unauthorised" | "changed" | "unconfirmed" | "refused";
  why: string;
}
