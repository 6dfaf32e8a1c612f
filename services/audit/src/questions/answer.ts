import type { Checkpoint, Chunks, Keyring, Keys, Signed } from "#bus";
import type { AuditParams, AuditQuestion, AuditReply, Verification } from "#protocol";
import { furthest, openCheckpoints, readJournal, startOf } from "../chain/checkpoints.ts";
import { newestSeal, storedRange } from "../chain/stored.ts";
import { type Signatures, verifyStored } from "../chain/verify.ts";
import type { Database } from "../clickhouse/database.ts";
import { exportEvents } from "./export.ts";
import { history } from "./history.ts";
import { alerts, busiest, verdicts, waits } from "./overview.ts";
import { policies } from "./policies.ts";
import { activity, proposal } from "./proposals.ts";
import { session, sessions } from "./sessions.ts";
import { runSql } from "./sql.ts";

/** What only a running service knows. */
export interface Live {
  head(): Promise<Signed<Checkpoint> | undefined>;
  state(): Promise<Pick<AuditReply<"chain">, "backlog" | "verified">>;
  verified(verification: Verification): Promise<void>;
}

export interface Sources {
  /** For the console's quick questions, which must not wait behind the others. */
  quick: Database;
  bulk: Database;
  keyring: Keyring;
  keys: Keys;
  stateDir: string;
  live?: Live;
  /** SQL may then read the views and nothing else. */
  viewsOnly?: boolean;
}

type Answerer<Name extends AuditQuestion> = (sources: Sources, params: AuditParams<Name>) => Chunks;

async function* asJson(reply: Promise<unknown>): Chunks {
  yield JSON.stringify(await reply);
}

const ANSWERERS: { [Name in AuditQuestion]: Answerer<Name> } = {
  activity: ({ quick }, params) => asJson(activity(quick, params)),
  proposal: ({ quick }, params) => asJson(proposal(quick, params)),
  session: ({ quick }, params) => asJson(session(quick, params)),
  sessions: ({ quick }, params) => asJson(sessions(quick, params)),
  policies: ({ quick }, params) => asJson(policies(quick, params)),
  verdicts: ({ quick }, params) => asJson(verdicts(quick, params)),
  waits: ({ quick }, params) => asJson(waits(quick, params)),
  busiest: ({ quick }, params) => asJson(busiest(quick, params)),
  alerts: ({ quick }, params) => asJson(alerts(quick, params)),
  chain: (sources) => asJson(chainState(sources)),
  sql: ({ bulk, viewsOnly }, { query }) => asJson(runSql(bulk, query, viewsOnly)),
  history: ({ bulk }, params) => history(bulk, params),
  async *export(sources, params): Chunks {
    const head = await latest(sources);
    const start = startOf(head ? openCheckpoints([head], [sources.keyring], "the chain's end") : []);
    yield* exportEvents(sources.bulk, params, start);
  },
  async *verify(sources, { checkpoints = [] }): Chunks {
    const brought = openCheckpoints(checkpoints, [sources.keyring], "the checkpoint file");
    for await (const report of verifyStored(sources.bulk, () => signatures(sources, brought))) {
      if ("ok" in report && brought.length === 0) await sources.live?.verified(report);
      yield `${JSON.stringify(report)}\n`;
    }
  },
};

/** The answer as the bytes of an HTTP body. `params` has passed the question's schema. */
export function answer(sources: Sources, name: AuditQuestion, params: unknown): Chunks {
  return (ANSWERERS[name] as (sources: Sources, params: unknown) => Chunks)(sources, params);
}

async function latest({ live, stateDir }: Sources): Promise<Signed<Checkpoint> | undefined> {
  return live ? live.head() : (await readJournal(stateDir)).at(-1);
}

async function signatures(sources: Sources, brought: Checkpoint[]): Promise<Signatures> {
  const { live, keyring, stateDir, bulk } = sources;
  const kept = openCheckpoints(await readJournal(stateDir), [keyring], "the state folder");
  const head = await live?.head();
  const own = [...kept, ...openCheckpoints(head ? [head] : [], [keyring], "the chain's end")];
  // After a crash the state folder lags, and only the table shows how far the service came.
  const sealed = live ? undefined : await newestSeal(bulk, keyring);
  return { checkpoints: [...brought, ...own], end: furthest(sealed ? [...own, sealed.checkpoint] : own) };
}

async function chainState(sources: Sources): Promise<AuditReply<"chain">> {
  return {
    ...(await storedRange(sources.quick)),
    ...(await sources.live?.state()),
    checkpoint: await latest(sources),
    keys: sources.keys.verifying.filter(({ signer }) => signer === "audit").map(({ publicKey }) => publicKey),
  };
}
