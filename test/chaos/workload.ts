import { createPrivateKey, sign } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { connect, nkeys } from "nats";
import { shell } from "../support/raw-agent.ts";
import type { Fleet } from "./fleet.ts";
import { pick, type Random } from "./random.ts";

/** `share` is out of 100 among the jobs that need the executor or a person. Without `execute` the agent runs the action, and reports. */
export const KINDS = {
  own: { share: 0, execute: false, verdict: "allow", ending: "succeeded" },
  executed: { share: 55, execute: true, verdict: "allow", ending: "succeeded" },
  blocked: { share: 0, execute: true, verdict: "block", ending: "blocked" },
  approved: { share: 20, execute: true, verdict: "ask", vote: "approve", ending: "succeeded" },
  ownApproved: { share: 15, execute: false, verdict: "ask", vote: "approve", ending: "succeeded" },
  rejected: { share: 10, execute: true, verdict: "ask", vote: "reject", ending: "rejected" },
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
}

/** About `slow` of them need the executor or a person. The first jobs cover every kind, however short the run. */
export function planJobs({ agents, proposals, slow }: Record<string, number>, random: Random): Job[] {
  const byShare = Object.entries(KINDS).flatMap(([kind, { share }]) => Array(share).fill(kind));
  const quickKind = () => (random() < 0.1 ? "blocked" : "own");
  return Array.from({ length: proposals }, (_, index) => ({
    id: `job${index}`,
    agent: `agent${index % agents}`,
    kind: Object.keys(KINDS)[index] ?? (random() < slow / proposals ? pick(random, byShare) : quickKind()),
    impatient: random() < 0.2,
    told: [],
    errors: [],
  }));
}

/** The sandbox's /tmp is neither held nor undone, so it counts every run. The workspace counts what was applied. */
function proposalOf({ id, kind }: Job) {
  const { execute, verdict } = KINDS[kind];
  const command = `echo x >> /tmp/${id} && sleep 0.2 && echo x >> ran/${id}${verdict === "block" ? " && sudo true" : ""}`;
  return { id, action: shell(command), execute, approval_required: verdict === "ask", reason: `with ${SECRET}` };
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

  const vote = (job: Job) => {
    job.votedAt = Date.now();
    const path = `/v1/requests/${job.id}/votes?agent=${name}`;
    return fleet.http("approver", "POST", path, { choice: KINDS[job.kind].vote });
  };

  const carryOut = async (job: Job) => {
    const { id, kind, impatient } = job;
    job.sentAt = Date.now();
    const copies = Array.from({ length: impatient ? 2 : 1 }, () => ask(job, "propose", proposalOf(job)));
    let [state] = await Promise.all(copies);
    while (PASSING.includes(state)) {
      // The approver answers once. A vote that was stored must count, whatever happens next.
      if (state === "pending" && !job.votedAt) await vote(job);
      const mayRun = !KINDS[kind].execute && (state === "allowed" || state === "approved");
      state = await (mayRun ? ask(job, "report", { id, exitCode: 0 }) : ask(job, "status", { id, wait: 2 }));
    }
  };

  /** Proposing an id again must give its ending, and do nothing. */
  const askAgain = (job: Job) => ask(job, "propose", proposalOf(job));
  return { name, carryOut, askAgain, close };
}
