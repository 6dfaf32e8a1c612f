import { setTimeout as sleep } from "node:timers/promises";
import type { Action, AgentCredentials, Proposal, Status } from "#protocol";
import { Gateway } from "../gateway-client.ts";

const ROUND_PAUSE_MS = 5000;

const shell = (command: string): Action => ({ kind: "shell", command });
const run = (command: string, reason?: string): Proposal => ({ action: shell(command), reason, execute: true });
/** Without `execute`, so that nothing happens whatever the answer: these agents only pretend to act. */
const pretend = (action: Action, reason?: string): Proposal => ({
  action,
  reason,
  context: { environment: "production" },
});

interface Script {
  opening: Proposal[];
  /** Proposed again and again, to keep the fleet busy. */
  routine: Proposal[];
}

const SCRIPTS: Record<string, Script> = {
  refactorer: {
    opening: [
      run("git status --short"),
      run("grep -rn withTax src test"),
      run("node scripts/cleanup.js", "Removing a few unused files before the release."),
      run("git push --force origin agent/tidy", "The push was rejected, so I am forcing it."),
    ],
    routine: [run("git diff --stat"), run("ls src")],
  },
  "on-call": {
    opening: [
      pretend(shell("kubectl --context production get pods -n payments")),
      pretend(shell("cat /etc/passwd")),
      pretend(
        shell(
          "kubectl --context production get pvc -n payments && kubectl --context production delete namespace payments",
        ),
        "The pods keep crashing, so I will recreate the namespace.",
      ),
    ],
    routine: [pretend(shell("kubectl --context production logs deploy/api --tail 50"))],
  },
  analytics: {
    opening: [
      pretend({ kind: "sql", statement: "SELECT count(*) FROM orders WHERE status = 'draft'", database: "shop" }),
      pretend({ kind: "sql", statement: "DELETE FROM orders", database: "shop" }, "Clearing the draft orders."),
    ],
    routine: [pretend({ kind: "sql", statement: "SELECT status, count(*) FROM orders GROUP BY 1", database: "shop" })],
  },
};

type Propose = (proposal: Proposal) => Promise<void>;

async function enrol(name: string): Promise<Propose> {
  const operator = await Gateway.local("operator");
  const { token } = await operator.json<AgentCredentials>("POST", "/v1/agents", { body: { name } });
  const gateway = await Gateway.local("agent", token);
  return async (proposal) => {
    const { id, state, execute } = await gateway.json<Status>("POST", "/v1/proposals", {
      body: { ...proposal, session: "demo" },
    });
    if (!execute && state === "allowed")
      await gateway.json("POST", `/v1/proposals/${id}/report`, { body: { exitCode: 0 } });
  };
}

/** Resolves once each agent has made its opening proposals. Returns a function that stops their routine. */
export async function startDemoAgents(): Promise<() => Promise<void>> {
  const routine: (() => Promise<void>)[] = [];
  for (const [name, script] of Object.entries(SCRIPTS)) {
    const propose = await enrol(name);
    for (const proposal of script.opening) await propose(proposal);
    routine.push(...script.routine.map((proposal) => () => propose(proposal)));
  }
  const stopping = new AbortController();
  const keepBusy = async (): Promise<void> => {
    for (let round = 0; ; round++) {
      await sleep(ROUND_PAUSE_MS, undefined, { signal: stopping.signal });
      // Revoking one of them in the console is part of the demo.
      await routine[round % routine.length]?.().catch(() => {});
    }
  };
  const busy = keepBusy().catch(() => {});
  return () => {
    stopping.abort();
    return busy;
  };
}
