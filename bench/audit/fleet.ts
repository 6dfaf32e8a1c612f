import { randomUUID } from "node:crypto";
import { type AuditEvent, type Effect, type EventBody, newEvent, sha256, type Verdict } from "#protocol";

/** One proposal from start to end, for a made-up history. */
export interface Act {
  agent: string;
  at: number;
  command: string;
  effects: (Pick<Effect, "kind" | "target"> & Partial<Effect>)[];
  id?: string;
  session?: string;
  verdict?: Verdict;
  rule?: string;
  /** The verdict of a second decision, as after a rehearsal. */
  again?: Verdict;
  vote?: { voter: string; choice: "approve" | "reject"; afterMs: number };
}

const CONTEXT = { workspace: "/work/app", cwd: "/work/app", home: "/home/agent", branch: "feature" };
const POLICY_HASH = sha256("policy");

export function eventsOf(act: Act): AuditEvent[] {
  const { agent, at, command, id = randomUUID(), session, verdict = "allow", rule = "safety.level", vote, again } = act;
  const risk = verdict === "allow" ? "warning" : "dangerous";
  const program = command.split(" ")[0];
  const effects = act.effects.map(
    (effect): Effect => ({
      scope: "workspace",
      network: false,
      risk,
      why: `uses ${effect.target}`,
      program,
      ...effect,
    }),
  );
  const about = { agent, proposalId: id, session, traceId: randomUUID().replaceAll("-", "") };
  const digest = sha256(agent + command);
  const event = (body: EventBody, afterMs = 0): AuditEvent => ({
    ...newEvent(body, about),
    time: new Date(at + afterMs).toISOString(),
  });
  const action = { kind: "shell", command };
  const reasons = [{ rule, message: `${command} is ${risk}.`, effect: 0 }];
  const decided = { verdict, risk, effects, reasons, next: "Go on.", policyHash: POLICY_HASH } as const;
  const events = [
    event({ type: "proposed", data: { action, summary: command, context: CONTEXT, execute: false, digest } }),
    event({ type: "decided", data: decided }),
  ];
  if (again) events.push(event({ type: "decided", data: { ...decided, verdict: again, again: true } }));
  const waited = vote?.afterMs ?? 0;
  const ended = (state: "blocked" | "rejected" | "succeeded"): AuditEvent =>
    event({ type: "ended", data: { state, why: `It ${state}.` } }, waited + 2);
  if ((again ?? verdict) === "block") return [...events, ended("blocked")];
  if ((again ?? verdict) === "ask") {
    events.push(event({ type: "requested", data: { deadline: new Date(at + 1_800_000).toISOString(), routes: [] } }));
    if (!vote) return events;
    const { voter, choice } = vote;
    events.push(event({ type: "voted", data: { voter, choice, channel: "cli", counted: true } }, waited));
    if (choice === "reject") return [...events, ended("rejected")];
    events.push(event({ type: "approved", data: { by: "votes", digest } }, waited));
  }
  const reported = event({ type: "reported", data: { exitCode: 0, outputHash: sha256(id) } }, waited + 1);
  return [...events, reported, ended("succeeded")];
}

/** A repeatable stream of numbers from 0 to 1. */
export function seeded(seed: number): () => number {
  let state = seed;
  return () => {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0;
    return state / 2 ** 32;
  };
}

/** A coding agent's everyday work: about 3 in 100 actions ask, 1 is blocked and 3 are decided twice. */
export function everydayAct(agent: string, at: number, random: () => number): Act {
  const roll = random();
  const number = Math.floor(random() * 400);
  const file = `/work/app/src/module-${number}.ts`;
  const base = { agent, at, session: `${agent}-${Math.floor(at / 7_200_000)}` };
  const act = (command: string, kind: Effect["kind"], target: string, more?: Partial<Effect>): Act => ({
    ...base,
    command,
    effects: [{ kind, target, ...more }],
  });
  if (roll < 0.5) return act(`cat ${file}`, "filesystem.read", file, { risk: "safe" });
  if (roll < 0.72) return act(`sed -i s/a/b/ ${file}`, "filesystem.write", file);
  if (roll < 0.75) return { ...act("npm run build", "shell.run", "npm"), again: "allow" };
  if (roll < 0.86) return act("npm test", "shell.run", "npm");
  if (roll < 0.96)
    return act(`gh pr view ${number}`, "api.read", "pull request", { host: "api.github.com", network: true });
  if (roll < 0.97)
    return { ...act(`sudo make ${number}`, "shell.sudo", "sudo"), verdict: "block", rule: "policies.shell.sudo" };
  const choice = random() < 0.9 ? "approve" : "reject";
  const vote = { voter: `approver-${number % 3}`, choice, afterMs: 2000 + random() * 90_000 } as const;
  return {
    ...act(`rm -r /work/app/data/${number}`, "filesystem.delete", `/work/app/data/${number}`),
    verdict: "ask",
    vote,
  };
}
