import {
  castVote,
  consume,
  messageTo,
  type Post,
  requestDetail,
  type SlackReaction,
  type SlackVote,
  slackVotesQueue,
  type VoteResult,
} from "#bus";
import { sha256 } from "#protocol";
import type { Dependencies } from "../dependencies.ts";
import { mail, unlessDone } from "../mail.ts";
import { errorPost, quoted, say } from "../post.ts";
import { recordChatRefusal } from "../users.ts";
import { placeFor, reviewAdvice } from "./card.ts";
import type { Cards } from "./cards.ts";

/** Slack wants its answer in three seconds and never repeats a click, so a vote is stored first and counted later. */
export async function storeVote({ bus, proposals }: Dependencies, vote: SlackVote | SlackReaction): Promise<void> {
  await bus.send(messageTo(slackVotesQueue, await proposals.vault.seal(vote), { id: sha256(vote.id) }));
}

/** A counted vote shows on the message itself, so only its voter's other news is told. */
function feedback({ refusal }: VoteResult, { ballot }: SlackVote): Post | undefined {
  if (!refusal) return ballot.grant && say("Counted. Once the request is approved, holdpoint grants lists your grant.");
  const why =
    refusal.code === "unconfirmed" ? "it is dangerous and in production. Press Review to confirm it" : refusal.why;
  return say({ strong: "Not counted:" }, " ", quoted(why, 1000), ".");
}

async function cast(dependencies: Dependencies, vote: SlackVote): Promise<Post | undefined> {
  const { bus, proposals } = dependencies;
  const { user, seen, ballot } = vote;
  const record = await proposals.get(seen);
  const request = await requestDetail(proposals, record);
  const place = placeFor(request);
  const sawAll = place === "card" || (place === "dialog" && vote.reviewed);
  if (ballot.choice === "approve" && !sawAll && request.state === "pending") {
    await recordChatRefusal(bus, { platform: "slack", user, why: `Approved ${seen.id} without seeing all of it.` });
    return [[{ strong: "Not counted." }], reviewAdvice(request)];
  }
  const who = { platform: "slack", user } as const;
  return feedback(await castVote(dependencies, record, who, { ...ballot, digest: seen.digest }), vote);
}

export function serveVotes(dependencies: Dependencies, cards: Cards): Promise<void> {
  return consume(dependencies.bus, slackVotesQueue, async (sealed) => {
    const vote = await dependencies.proposals.vault.open(sealed);
    const seen = "seen" in vote ? vote.seen : await cards.shownBy(vote.channel, vote.ts);
    if (!seen) return;
    await unlessDone(dependencies, `vote ${vote.id}`, async () => {
      const post = await cast(dependencies, { ...vote, seen }).catch(errorPost);
      const to = { platform: "slack", chat: vote.channel, onlyFor: vote.user } as const;
      if (post) await mail(dependencies, `vote ${vote.id}`, { to, post });
    });
  });
}
