import { setTimeout as sleep } from "node:timers/promises";
import { connect, credsAuthenticator } from "nats";
import { shell } from "../support/raw-agent.ts";
import { pick, type Random } from "./faults.ts";
import type { Fleet } from "./fleet.ts";

/** Out of 100: how often agents propose each. Every command leaves a line on disk each time that it runs. */
const MIX = { own: 80, executed: 8, blocked: 8, approved: 3, rejected: 1 };
const KINDS = Object.entries(MIX).flatMap(([kind, share]) => Array(share).fill(kind));
const PASSING = ["allowed", "pending", "approved", "running"];

export interface Job {
  id: string;
  agent: string;
  kind: keyof typeof MIX;
  /** Every state that the agent was told, in order. */
  told: string[];
}

/** The first jobs cover every kind, however short the run. */
export function planJobs(agents: number, proposals: number, random: Random): Job[] {
  return Array.from({ length: proposals }, (_, index) => ({
    id: `job${index}`,
    agent: `agent${index % agents}`,
    kind: Object.keys(MIX)[index] ?? pick(random, KINDS),
    told: [],
  }));
}

function proposalOf({ id, kind }: Job) {
  const command = `echo x >> ran/${id}${kind === "blocked" ? " && cat /etc/passwd" : ""}`;
  return {
    id,
    action: shell(command),
    execute: kind !== "own",
    approval_required: kind === "approved" || kind === "rejected",
  };
}

/** An agent that does as the docs say: after any error or silence, it sends the same again. */
export async function enrol(fleet: Fleet, name: string, deadline: AbortSignal) {
  const { body } = await fleet.http("operator", "POST", "/v1/agents", { name });
  const connection = await connect({
    servers: fleet.natsUrls,
    authenticator: credsAuthenticator(Buffer.from(body.creds)),
    inboxPrefix: `_INBOX.${name}`,
    maxReconnectAttempts: -1,
    reconnectTimeWait: 250,
  });

  const ask = async (job: Job, verb: string, request: object) => {
    while (!deadline.aborted) {
      const reply = await connection
        .request(`holdpoint.agent.${name}.${verb}`, JSON.stringify(request), { timeout: 8000 })
        .catch(() => undefined);
      const { state, error } = reply?.json() ?? {};
      if (state ?? error?.code === "conflict") return job.told[job.told.push(state ?? "conflict") - 1];
      await sleep(250);
    }
  };

  const carryOut = async (job: Job) => {
    const { id, kind } = job;
    let state = await ask(job, "propose", proposalOf(job));
    while (PASSING.includes(state)) {
      if (state === "pending") {
        await fleet.http("approver", "POST", `/v1/requests/${id}/votes?agent=${name}`, {
          choice: kind === "approved" ? "approve" : "reject",
        });
      }
      const mayRun = kind === "own" && state === "allowed";
      state = await (mayRun ? ask(job, "report", { id, exitCode: 0 }) : ask(job, "status", { id, wait: 1 }));
    }
  };
  return { name, carryOut, close: () => connection.close() };
}
