import { z } from "zod";
import {
  agentNewsQueue,
  Batches,
  consume,
  type Delivery,
  messageTo,
  RetryLater,
  readSettings,
  reviewsQueue,
  settlementsQueue,
  watchdogQueue,
} from "#bus";
import { isOrphaned, nextDue, recordKey, refOf } from "#lifecycle";
import { isFinal, isoTime, type ProposalRef, sha256 } from "#protocol";
import type { Dependencies } from "./dependencies.ts";
import type { Ledger } from "./ledger.ts";

/** Proposals that wait here still count towards their agent's share of the queue, so a round is well under that. */
const ROUND = { mostItems: 100, lingerMs: 100 };
const BACKSTOP_MS = 15_000;
const OVERDUE_MS = 5000;

const settingsSchema = z.object({ HOLDPOINT_REPORT_SECONDS: z.coerce.number().min(1).default(3600) });

/** Resolves once a proposal is on the watchdog's round. */
export type Watch = (ref: ProposalRef) => Promise<void>;

/** Visits each open proposal once a period, and ends those that an agent or an executor has left. */
export async function serveWatchdog(dependencies: Dependencies, ledger: Ledger): Promise<Watch> {
  const { bus, env } = dependencies;
  const periodMs = readSettings(settingsSchema, env).HOLDPOINT_REPORT_SECONDS * 1000;
  const visitAt = (due: number, proposals: ProposalRef[], id?: string): Promise<void> =>
    bus.send(messageTo(watchdogQueue, { due: isoTime(due), proposals }, { id: id && sha256(id) }));

  const visit = async (
    { due, proposals }: { due: string; proposals: ProposalRef[] },
    delivery: Delivery,
  ): Promise<void> => {
    const early = Date.parse(due) - Date.now();
    if (early > 0) throw new RetryLater(early);
    // Every round comes twice, since it is early at first. A visit reserves nothing.
    const arrival = { id: delivery.id, isRepeat: false };
    const visited = await Promise.all(proposals.map((ref) => ledger.apply(ref, arrival, { type: "visit", periodMs })));
    const open = visited.flatMap(({ record }) => (record && !isFinal(record.state) ? [refOf(record)] : []));
    if (open.length > 0) await visitAt(Date.now() + periodMs, open, delivery.id);
  };
  await consume(bus, watchdogQueue, visit, {
    // One damaged record must not take the others of its round with it.
    async giveUp({ proposals }, { id }): Promise<void> {
      for (const ref of proposals) {
        if (proposals.length > 1) await visitAt(Date.now(), [ref], `${id} ${recordKey(ref)}`);
        else await ledger.abandon(ref, id, watchdogQueue.name);
      }
    },
  });
  const backstop = setInterval(() => {
    for (const task of [reviewOverdue, withdrawOrphans]) bus.lifetime.track(task(dependencies));
  }, BACKSTOP_MS);
  bus.lifetime.whenStopping(() => clearInterval(backstop));
  const rounds = new Batches<ProposalRef>((proposals) => visitAt(Date.now() + periodMs, proposals), ROUND);
  return (ref) => rounds.add(refOf(ref));
}

/** The one backstop for a workflow's timers. It asks for the review that the workflow would, so stored votes come first. */
export async function reviewOverdue({ bus, proposals }: Dependencies): Promise<void> {
  const messages = (await proposals.pending()).flatMap(({ agent, id, approval }) => {
    const due = approval && (approval.joined ? Date.parse(approval.deadline) : nextDue(approval));
    if (!due || Date.now() - due < OVERDUE_MS) return [];
    const [ref, options] = [{ agent, id }, { id: sha256(`overdue ${agent} ${id} ${due}`) }];
    return approval.joined ? messageTo(settlementsQueue, ref, options) : messageTo(reviewsQueue, ref, options);
  });
  await Promise.all(messages.map((message) => bus.send(message)));
}

/** Nobody should be asked about what an expired agent can no longer do. */
async function withdrawOrphans({ bus, agents, proposals }: Dependencies): Promise<void> {
  for (const { agent, id, undoes, createdAt } of await proposals.pending()) {
    if (undoes || !isOrphaned(createdAt, agents.get(agent) ?? {}, Date.now())) continue;
    await bus.send(messageTo(agentNewsQueue, { type: "cancel", agent, id, hasExpired: true }));
  }
}
