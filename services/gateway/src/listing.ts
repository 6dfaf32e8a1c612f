import { agentsBucket, ballotsBucket, LivePolicy, Mirror, peopleBucket, voteStatement } from "#bus";
import { asOf, isActive, listedRequest, type ProposalRecord, recordKey } from "#lifecycle";
import type { ListedRequest } from "#protocol";
import type { Dependencies } from "./dependencies.ts";
import type { Caller } from "./registry.ts";

const READS_AT_ONCE = 100;

/** A request as it stands for a caller, with the votes that are stored and not yet counted. */
export async function listOne(
  { bus, keyring }: Dependencies,
  callers: Caller[],
  record: ProposalRecord,
): Promise<ListedRequest> {
  const [policy, people, agents, box = []] = await Promise.all([
    bus.once(LivePolicy, () => LivePolicy.open(bus)),
    Mirror.shared(bus, peopleBucket),
    Mirror.shared(bus, agentsBucket),
    bus.store(ballotsBucket).then((ballots) => ballots.get(recordKey(record))),
  ]);
  const [now, agent] = [Date.now(), agents.get(record.agent)];
  return listedRequest(
    record,
    callers.filter((caller) => caller.kind === "person"),
    {
      now,
      policy: policy.current,
      people: asOf(people.values(), now),
      votes: box.flatMap((signed) => keyring.verify(voteStatement, signed) ?? []),
      agentRevoked: agent !== undefined && !isActive(agent, now),
    },
  );
}

export async function listAll(
  dependencies: Dependencies,
  callers: Caller[],
  records: ProposalRecord[],
): Promise<ListedRequest[]> {
  const listed: ListedRequest[] = [];
  for (let start = 0; start < records.length; start += READS_AT_ONCE) {
    const some = records.slice(start, start + READS_AT_ONCE);
    listed.push(...(await Promise.all(some.map((record) => listOne(dependencies, callers, record)))));
  }
  return listed;
}
