import { createPrivateKey, sign } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { connect, nkeys } from "nats";
import { shell } from "../support/raw-agent.ts";
import type { Fleet } from "./fleet.ts";
import { pick, type Random } from "./random.ts";

const approving = { execute: true, verdict: "ask", vote: "approve", ending: "succeeded" };

/**
 * `share` is its weight among the jobs that need the executor or a person. Without `execute` the agent runs the action,
 * and reports. `remote` is what it changes, where that is not a file. `midVote` answers the request that it makes as it runs.
 */
export const KINDS = {
  own: { share: 0, execute: false, verdict: "allow", ending: "succeeded" },
  executed: { share: 45, execute: true, verdict: "allow", ending: "succeeded" },
  blocked: { share: 0, execute: true, verdict: "block", ending: "blocked" },
  approved: { share: 20, ...approving },
  ownApproved: { share: 15, ...approving, execute: false },
  rejected: { share: 10, execute: true, verdict: "ask", vote: "reject", ending: "rejected" },
  undone: { share: 10, execute: true, verdict: "allow", ending: "succeeded", undo: true },
  previewed: { share: 10, ...approving, remote: "database" },
  previewUndone: { share: 10, ...approving, remote: "database", undo: true },
  sent: { share: 7, execute: true, verdict: "allow", ending: "succeeded", remote: "api", midVote: "approve" },
  unsent: { share: 3, execute: true, verdict: "allow", ending: "failed", remote: "api", midVote: "reject" },
};
export const PASSING = ["allowed", "pending", "approved", "running"];
/** Every proposal carries it, and it must show up nowhere. */
export const SECRET = `ghp_${"Zq7w".repeat(9)}`;
const REPLY_MS = 4000;

export interface Job {
  id: string;
  agent: string;
  kind: keyof typeof KINDS;
  /** Its proposal is sent twice at once. */
  impatient: boolean;
  /** Every status that the agent was given, in order. */
  told: { id: string; agent: string; state: string; verdict: string; at: number }[];
  /** Errors that no retry would mend. */
  errors: string[];
  sentAt?: number;
  votedAt?: number;
  /** What the operator was told, on ordering its undo. */
  undo?: { text: string; at: number };
}

/** About `slow` of them need the executor or a person. The first jobs cover every kind, however short the run. */
export function planJobs({ agents, proposals, slow }: Record<string, number>, random: Random, spread: boolean): Job[] {
  const kinds = Object.keys(KINDS).filter((kind) => spread || !KINDS[kind].remote);
  const byShare = kinds.flatMap((kind) => Array(KINDS[kind].share).fill(kind));
  const quickKind = () => (random() < 0.1 ? "blocked" : "own");
  return Array.from({ length: proposals }, (_, index) => ({
    id: `job${index}`,
    agent: `agent${index % agents}`,
    kind: kinds[index] ?? (random() < slow / proposals ? pick(random, byShare) : quickKind()),
    impatient: random() < 0.2,
    told: [],
    errors: [],
  }));
}

/** The sandbox's /tmp is neither held nor undone, so it counts every run. The workspace counts what was applied. */
function proposalOf({ id, kind }: Job) {
  const { execute, verdict, remote = "files" } = KINDS[kind];
  const action = {
    files: shell(
      `echo x >> /tmp/${id} && sleep 0.2 && echo x >> ran/${id}${verdict === "block" ? " && sudo true" : ""}`,
    ),
    api: shell(`echo x >> /tmp/${id} && node send.js ${id} && echo x >> ran/${id}`),
    database: { kind: "sql", database: "shop", statement: `UPDATE counters SET n = n + 1 WHERE id = '${id}'` },
  }[remote];
  return { id, action, execute, approval_required: verdict === "ask", reason: `with ${SECRET}` };
}

const ED25519_PKCS8_PREFIX = Buffer.from("302e020100300506032b657004220420", "hex");

/** The client's own signs in JavaScript. When a node goes, all its agents would stall this one process for seconds. */
function quickAuthenticator(creds: string) {
  const [jwt, seed] = [/^eyJ\S+/m, /^SU\S+/m].map((pattern) => pattern.exec(creds)[0]);
  const der = Buffer.concat([ED25519_PKCS8_PREFIX, nkeys.fromSeed(Buffer.from(seed)).getRawSeed()]);
  const key = createPrivateKey({ key: der, format: "der", type: "pkcs8" });
  return (nonce = "") => ({ jwt, sig: sign(null, Buffer.from(nonce), key).toString("base64") });
}

export async function connectAgent(fleet: Fleet, name: string) {
  const { creds } = await fleet.http("operator", "POST", "/v1/agents", { name });
  return connect({
    servers: fleet.natsUrls,
    authenticator: quickAuthenticator(creds),
    inboxPrefix: `_INBOX.${name}`,
    maxReconnectAttempts: -1,
    reconnectTimeWait: 250,
    pingInterval: 5000,
  });
}

async function overNats(fleet: Fleet, name: string) {
  const connection = await connectAgent(fleet, name);
  const send = async (verb: string, request: object) =>
    (
      await connection.request(`holdpoint.agent.${name}.${verb}`, JSON.stringify(request), { timeout: REPLY_MS })
    ).json();
  return { send, close: () => connection.close() };
}

async function overHttp(fleet: Fleet, name: string) {
  const { token } = await fleet.http("operator", "POST", "/v1/agents", { name });
  const send = async (verb: string, request: { id: string; wait?: number }) => {
    const [method, path, body] = {
      propose: ["POST", "", request],
      report: ["POST", `/${request.id}/report`, request],
      status: ["GET", `/${request.id}?wait=${request.wait}`],
    }[verb];
    return (await fleet.httpOnce(token, method, `/v1/proposals${path}`, body, REPLY_MS)).body;
  };
  return { send, close: async () => {} };
}

/** An agent that does as the docs say: after silence or a passing error, it sends the same again. */
export async function enrol(fleet: Fleet, index: number, deadline: AbortSignal) {
  const name = `agent${index}`;
  const { send, close } = await (index % 4 === 3 ? overHttp : overNats)(fleet, name);

  const ask = async (job: Job, verb: string, request: object) => {
    for (; !deadline.aborted; await sleep(250)) {
      const { id, agent, state, verdict, error } = await send(verb, request).catch(() => ({}));
      if (state) {
        job.told.push({ id, agent, state, verdict, at: Date.now() });
        return state;
      }
      if (error && !["busy", "unavailable", "internal"].includes(error.code)) {
        return void job.errors.push(`${verb}: ${error.message}`);
      }
    }
  };

  const vote = (job: Job, request: string, choice: string) => {
    job.votedAt ??= Date.now();
    return fleet.http("approver", "POST", `/v1/requests/${request}/votes?agent=${name}`, { choice });
  };

  const answerMidRun = async (job: Job) => {
    for (const { id, summary } of await fleet.http("approver", "GET", `/v1/requests?agent=${name}`)) {
      if (new RegExp(`/${job.id}\\b`).test(summary)) await vote(job, id, KINDS[job.kind].midVote);
    }
  };

  const undo = async (job: Job) => {
    const report = await fleet.http("operator", "POST", `/v1/proposals/${job.id}/undo?agent=${name}`, {});
    // A gateway that is stopping does not wait for the end.
    if (report.waiting?.isUnderWay) return undo(job);
    job.undo = { text: report.undone?.length === 1 ? "undone" : JSON.stringify(report), at: Date.now() };
  };

  const carryOut = async (job: Job) => {
    const { id, kind, impatient } = job;
    if (KINDS[kind].remote === "database") await fleet.remotes.query(`INSERT INTO counters (id) VALUES ('${id}')`);
    job.sentAt = Date.now();
    const copies = Array.from({ length: impatient ? 2 : 1 }, () => ask(job, "propose", proposalOf(job)));
    let [state] = await Promise.all(copies);
    while (PASSING.includes(state)) {
      // The approver answers once. A vote that was stored must count, whatever happens next.
      if (state === "pending" && !job.votedAt) await vote(job, id, KINDS[kind].vote);
      if (state === "running" && KINDS[kind].midVote && !job.votedAt) await answerMidRun(job);
      const mayRun = !KINDS[kind].execute && (state === "allowed" || state === "approved");
      state = await (mayRun ? ask(job, "report", { id, exitCode: 0 }) : ask(job, "status", { id, wait: 2 }));
    }
    if (state === "succeeded" && KINDS[kind].undo) await undo(job);
  };

  /** Proposing an id again must give its ending, and do nothing. */
  const askAgain = (job: Job) => ask(job, "propose", proposalOf(job));
  return { name, carryOut, askAgain, close };
}
