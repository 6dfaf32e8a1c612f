import {
  approvalOrdersQueue,
  type Consequences,
  discardsQueue,
  elevationsBucket,
  messageTo,
  noticesQueue,
  type OutgoingMessage,
  openingsQueue,
  pendingBucket,
  permitStatement,
  permitsQueue,
  releaseClaims,
  runningBucket,
  settlementsQueue,
  standingGrantsBucket,
  stopEndingsQueue,
  undoQueue,
  undoStatement,
} from "#bus";
import {
  eventSubject,
  type ProposalRecord,
  recordKey,
  refOf,
  returnUses,
  type Send,
  type Step,
  settleSlot,
  unkeptBy,
  type Write,
} from "#lifecycle";
import { isFinal, newEvent, type ProposalRef, sha256 } from "#protocol";
import { accountsOf, forgetFailure, refund, sessionAccount } from "#rules";
import type { Dependencies } from "./dependencies.ts";

const BOTH_INDEXES: Write[] = [
  { type: "index", name: "pending" },
  { type: "index", name: "running" },
];

/** Gives a step's events and messages their ids and signatures, so that sending them again sends the very same. */
export function consequencesOf(dependencies: Dependencies, { record, events, commands }: Step): Consequences {
  const consequences = { events: events.map((body) => newEvent(body, eventSubject(record))), parcels: [], writes: [] };
  const { parcels, writes }: Required<Consequences> = consequences;
  for (const command of commands) {
    if ("send" in command) parcels.push(messageFor(dependencies, refOf(record), command));
    else writes.push(command);
  }
  return consequences;
}

function messageFor({ keyring }: Dependencies, ref: ProposalRef, command: Send): OutgoingMessage {
  switch (command.send) {
    case "permit":
      return messageTo(permitsQueue, keyring.sign(permitStatement, command.permit), { key: command.pool });
    case "discard":
      return messageTo(discardsQueue, { changeSet: command.changeSet }, { key: command.pool });
    case "undoSession": {
      const order = { agent: ref.agent, session: command.session, orderedAt: Date.now() };
      return messageTo(undoQueue, keyring.sign(undoStatement, order), { key: command.pool });
    }
    case "notify":
      return messageTo(noticesQueue, command.notice);
    case "workflow":
      return command.order === "open"
        ? messageTo(openingsQueue, ref)
        : messageTo(approvalOrdersQueue, { ...ref, type: command.order });
    case "settle":
      return messageTo(settlementsQueue, { agent: ref.agent, id: command.id, usedBy: command.usedBy });
  }
}

/** Does all that a stored step causes. It is safe to repeat, also after later steps. */
export async function carryOut(
  dependencies: Dependencies,
  record: ProposalRecord,
  { events, parcels, writes = BOTH_INDEXES }: Consequences,
): Promise<void> {
  const { bus } = dependencies;
  const run = (...types: Write["type"][]): Promise<unknown> =>
    Promise.all(writes.filter(({ type }) => types.includes(type)).map((each) => write(dependencies, record, each)));
  // A stop, and the indexes by which one finds its proposals, must not wait for room in the audit backlog.
  await run("stop", "index", "release");
  // Nothing may act on a step before its events are stored.
  await bus.record(...events);
  await run("saveGrant", "saveElevation", "endStreak");
  await Promise.all(parcels.map((message) => bus.send(message)));
}

async function write(dependencies: Dependencies, record: ProposalRecord, command: Write): Promise<unknown> {
  const { bus, stops, accounts, grants } = dependencies;
  switch (command.type) {
    case "stop":
      return stops.stop(command.stop);
    case "index":
      return inLineWith(dependencies, record, (current) => index(dependencies, current, command.name));
    case "release":
      return release(dependencies, record);
    case "endStreak":
      return accounts.edit(sessionAccount(record.agent, record.session), (account) =>
        command.spared && account.failure?.fingerprint.startsWith(command.spared) ? account : forgetFailure(account),
      );
    case "saveElevation": {
      const { id } = command.elevation.elevation;
      await (await bus.store(elevationsBucket)).swap(id, command.elevation, 0);
      return dependencies.elevations.refresh(id);
    }
    case "saveGrant": {
      const store = await bus.store(standingGrantsBucket);
      await store.swap(command.grant.grant.id, command.grant, 0);
      await grants.refresh(command.grant.grant.id);
      const expired = grants.values().filter(({ grant }) => Date.parse(grant.expiresAt ?? "") < Date.now());
      return Promise.all(expired.map(({ grant }) => store.delete(grant.id)));
    }
  }
}

/** Writes what follows from a record's state, and again if another replica has moved it on, so the last write is right. */
async function inLineWith(
  { proposals }: Dependencies,
  first: ProposalRecord,
  work: (record: ProposalRecord) => Promise<unknown>,
): Promise<void> {
  for (let record: ProposalRecord | undefined = first; record; ) {
    await work(record);
    const current: ProposalRecord | undefined = isFinal(record.state) ? undefined : await proposals.find(record);
    const isSame: boolean = current?.state === record.state && current.approval?.joined === record.approval?.joined;
    record = isSame ? undefined : current;
  }
}

async function index(dependencies: Dependencies, record: ProposalRecord, name: "pending" | "running"): Promise<void> {
  const store = await dependencies.bus.store(name === "pending" ? pendingBucket : runningBucket);
  if (record.state !== name) return store.delete(recordKey(record));
  await store.put(recordKey(record), refOf(record));
  // A stop that came since the step was made has looked in this index too early.
  await endIfStopped(dependencies, record);
}

export async function endIfStopped({ bus, stops, policy }: Dependencies, ref: ProposalRef): Promise<void> {
  for (const stop of stops.concerning(policy.current, ref.agent).filter(({ kind }) => kind === "stop")) {
    const body = { agent: ref.agent, id: ref.id, stop };
    await bus.send(messageTo(stopEndingsQueue, body, { id: sha256(JSON.stringify(body)) }));
  }
}

export function updateSlot(dependencies: Dependencies, first: ProposalRecord): Promise<void> {
  return inLineWith(dependencies, first, (record) =>
    dependencies.slots.change(record.agent, (all) => [all && settleSlot(all, record), undefined]),
  );
}

/** Charges and grant uses wait for the end: until then, a step that another replica is storing may yet keep them. */
export async function release(dependencies: Dependencies, record: ProposalRecord): Promise<void> {
  const { bus, policy, accounts, grants } = dependencies;
  if (isFinal(record.state)) await releaseUnusedClaims(dependencies, record);
  await updateSlot(dependencies, record);
  if (!isFinal(record.state)) return;
  const isUnkept = unkeptBy(record);
  const store = await bus.store(standingGrantsBucket);
  const used = grants.values().filter(({ usedBy }) => usedBy.some(isUnkept));
  await Promise.all([
    ...used.map(({ grant }) => store.update(grant.id, (stored) => returnUses(stored, isUnkept))),
    ...accountsOf(policy.current, record.agent, record.session).map((name) =>
      accounts.edit(name, (account) => refund(account, isUnkept, Date.now())),
    ),
  ]);
}

/** A repeat may have claimed an earlier request's answer in a step that was never stored. */
async function releaseUnusedClaims({ bus, slots, proposals }: Dependencies, record: ProposalRecord): Promise<void> {
  const { agent, id, approval, state } = record;
  // One that took an answer is approved, or else was rejected or blocked in the same step.
  if (approval && (approval.approved || state === "rejected" || state === "blocked")) return;
  const own = approval ?? (await slots.change(agent, (all) => [all, all?.find((slot) => slot.id === id)]));
  const earlier = own?.joined && (await proposals.find({ agent, id: own.joined }));
  if (earlier) await releaseClaims(bus, earlier, id);
}
