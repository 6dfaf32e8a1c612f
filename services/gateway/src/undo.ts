import { type Applied, appliedBucket, appliedKey, castVote, type UndoOrder, undoQueue, undoStatement } from "#bus";
import { BY_ORDERING_UNDO, type ProposalRecord } from "#lifecycle";
import { HoldpointError, isFinal, type ProposalRef, type UndoReport, withoutCaveat } from "#protocol";
import type { Dependencies } from "./dependencies.ts";

const UNDO_MS = 120_000;

/** Has the executor that made the changes take them back. Nothing, if there are none. */
export async function orderUndo(
  dependencies: Dependencies,
  which: Partial<Applied>,
  by?: string,
): Promise<UndoReport | undefined> {
  const { bus, keyring, proposals } = dependencies;
  const applied = await bus.store(appliedBucket);
  const keys = await applied.keys(appliedKey(which));
  const agents = [...new Set(keys.map((key) => key.split(".")[0]))];
  if (agents.length > 1) {
    const names = agents.sort().slice(0, 10).join(", ");
    throw new HoldpointError("ambiguous", `Several agents have such a session: ${names}. Name one with --agent.`);
  }
  // The keys of actions that have been undone are listed too.
  const entry = (await Promise.all(keys.map((key) => applied.get(key)))).find(Boolean);
  if (!entry) return undefined;
  const { agent, pool } = entry;
  const [orderedAt, through] = [Date.now(), await applied.lastRevision()];
  let report: UndoReport = { undone: [] };
  // The executor stops at each remote change, whose undo is an action that has to be approved and run.
  for (;;) {
    const order: UndoOrder = { ...which, agent, by, orderedAt, through, passed: report.remaining?.map(({ id }) => id) };
    const part = await bus.ask(undoQueue, keyring.sign(undoStatement, order), { key: pool, timeoutMs: UNDO_MS });
    const remaining = [...(report.remaining ?? []), ...(part.remaining ?? [])];
    report = {
      ...part,
      undone: [...report.undone, ...part.undone.filter(({ id }) => id !== report.undone.at(-1)?.id)],
      ...(remaining.length > 0 && { remaining }),
    };
    // Another order may have come first.
    if (report.undone.length === 0 && !report.remaining && !report.refused && !report.waiting) return undefined;
    if (!part.waiting || !by) return report;
    const { id, request, lost } = part.waiting;
    const ended = await approveAndWait(dependencies, { agent, id: request }, by, orderedAt);
    if (!isFinal(ended.state)) {
      const isUnderWay = ended.state !== "pending" || undefined;
      return { ...report, waiting: { ...part.waiting, impact: ended.execution?.impact, isUnderWay } };
    }
    report.waiting = undefined;
    if (ended.state !== "succeeded") {
      // An action that turns out to have changed nothing leaves the list, and holds up no session.
      const isListed = async (): Promise<unknown> => (await applied.get(appliedKey({ ...which, agent, id })))?.saved;
      if (which.session && ended.state === "failed" && !(await isListed())) continue;
      return { ...report, refused: { id, why: await whyNot(dependencies, ended) } };
    }
    const { execution } = await proposals.get({ agent, id });
    report.undone.push({ id, impact: withoutCaveat(execution?.impact ?? ""), lost });
  }
}

async function approveAndWait(
  dependencies: Dependencies,
  ref: ProposalRef,
  by: string,
  orderedAt: number,
): Promise<ProposalRecord> {
  const { proposals } = dependencies;
  const isAtRest = ({ state }: ProposalRecord): boolean => state === "pending" || isFinal(state);
  const previewed = await proposals.waitFor(ref, isAtRest, UNDO_MS);
  // An undo that itself loses data, as that of a new volume claim does, takes a second order, given after seeing that.
  const isUnseenLoss = previewed.execution?.counts?.unrestorable && Date.parse(previewed.createdAt) >= orderedAt;
  if (previewed.state !== "pending" || isUnseenLoss) return previewed;
  await castVote(dependencies, previewed, { person: by, channel: BY_ORDERING_UNDO }, { choice: "approve" });
  return proposals.waitFor(ref, isAtRest, UNDO_MS);
}

async function whyNot({ proposals }: Dependencies, { id, state, ruling, result }: ProposalRecord): Promise<string> {
  const complaint = result && (await proposals.vault.open(result)).stderr.trim().slice(-500);
  const why =
    state === "blocked"
      ? ruling.reasons[0]?.message
      : complaint || ruling.next.replace("The executor refused it. ", "");
  return `${why} (Its undo ${id} ended as ${state}.)`;
}
