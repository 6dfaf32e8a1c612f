import { chatFollowQueue, consume, type Followed, type Post, RetryLater, requestAsAgent } from "#bus";
import { eventSubject, type ProposalRecord, requestSummary } from "#lifecycle";
import { describeAction, HoldpointError, isFinal, isSettled, newEvent, subjectToken, updatesPrefix } from "#protocol";
import type { Dependencies } from "../dependencies.ts";
import { claim, isDone, mail } from "../mail.ts";
import { errorPost, quoted, say } from "../post.ts";
import { endedAsEdit } from "../request-text.ts";
import { proposeAndFollow } from "./proposing.ts";
import { endingReply, waitingReply } from "./replies.ts";

const WATCH_MS = 30_000;

/** Passes an allowed intent to its agent, at most once. False where it turns out not to be the agent's move. */
async function handOver(dependencies: Dependencies, record: ProposalRecord, { message }: Followed): Promise<boolean> {
  const { bus, proposals } = dependencies;
  const { agent, id } = record;
  const name = `hand over ${agent} ${id}`;
  if (await isDone(dependencies, name)) return true;
  // Asking as the agent uses the approval up, and is refused for an agent that has been revoked.
  const status = await requestAsAgent(bus, agent, "status", { id }).catch((error: unknown) =>
    error instanceof HoldpointError ? undefined : Promise.reject(error),
  );
  if (!status || !isSettled(status) || isFinal(status.state)) return false;
  const { proposal } = await proposals.vault.open(record.detail);
  const { platform } = message.replyTo;
  const intent = { text: describeAction(proposal.action), platform, on_behalf_of: proposal.on_behalf_of };
  const handed = { type: "chat_handed_over", data: { platform, user: message.user } } as const;
  await bus.record(newEvent(handed, eventSubject(record), `${id}/handed`));
  if (await claim(dependencies, name)) {
    bus.connection.publish(`${updatesPrefix(agent)}.intent.${subjectToken(id)}`, JSON.stringify({ ...status, intent }));
    await bus.connection.flush();
  }
  return true;
}

/** The last reply. There is none yet where an approver edited an intent: the edit is then proposed in its place. */
async function conclude(
  dependencies: Dependencies,
  record: ProposalRecord,
  followed: Followed,
): Promise<Post | undefined> {
  const { vault } = dependencies.proposals;
  if (!record.approval || !endedAsEdit(requestSummary(record, Date.now()))) {
    return endingReply(record, record.result && (await vault.open(record.result)));
  }
  const { proposal } = await vault.open(record.detail);
  await proposeAndFollow(dependencies, { ...followed, id: `${followed.id}-edited` }, proposal);
  return undefined;
}

/** Tells a sender of each turn that their proposal takes. The message stays in its queue until the proposal ends. */
export function serveFollowing(dependencies: Dependencies): Promise<void> {
  const { bus, proposals } = dependencies;
  return consume(bus, chatFollowQueue, async (followed) => {
    const tell = (turn: string, post: Post): Promise<void> =>
      mail(dependencies, `${followed.id} ${turn}`, { to: followed.message.replyTo, post });
    let record = await proposals.find(followed);
    while (record && !isFinal(record.state)) {
      const { state, agent } = record;
      if (state === "pending") await tell(state, waitingReply(record));
      if (isSettled(record) && (await handOver(dependencies, record, followed))) {
        await tell("handed", say("Handed to ", quoted(agent), ". Its report will come here."));
      }
      record = await proposals.waitFor(followed, (latest) => latest.state !== state, WATCH_MS);
      if (record.state === state) throw new RetryLater(0);
    }
    const ending = record && (await conclude(dependencies, record, followed).catch(errorPost));
    if (ending) await tell("ended", ending);
  });
}
