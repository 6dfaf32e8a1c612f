// Who decides on a confined command's requests under a hook: the server, or else this process.
import { accessSync, constants } from "node:fs";
import { quote } from "shlex";
import { type ActionOf, clip, messageOf, type Proposal, type Status } from "#protocol";
import { type GrantPattern, grantPatterns, patternsCover } from "#rules";
import type { Decider } from "#sandbox/gate";
import type { Judge } from "../local/judge.ts";
import { rememberQuestion } from "../local/project-rules.ts";
import { hasReadSecret, sessionGrants } from "../local/session.ts";
import { openClient, serverClient, usesServer } from "../open-client.ts";
import { programName } from "../program.ts";
import type { GatePlan } from "./plan.ts";
import { noteRefusal } from "./questions.ts";

const RETRY_SECONDS = 5;
const NO_OTHER_WAY = "Do not try it another way.";

/** In a host's own sandbox it is not. */
export function isWritable(state: string): boolean {
  try {
    accessSync(state, constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

const inWords = ({ method, url }: ActionOf<"http">): string =>
  method === "CONNECT" ? `a connection to ${new URL(url).host}` : `${method} ${clip(url.replace(/\?.*/, ""), 200)}`;

/** `onStop` is called when an emergency stop covers the agent. */
export function deciderFor(plan: GatePlan, onStop: (why: string) => void): Decider {
  const { of, decider, context, summary } = plan;
  const { state, agent, session, workspace } = of;
  const canStore = isWritable(state);
  const refused: GrantPattern[] = [];
  let opened: ReturnType<typeof openClient> | undefined;

  async function open(): ReturnType<typeof openClient> {
    const settings = { retrySeconds: RETRY_SECONDS, defaults: { session } };
    const granted = [...sessionGrants(of, workspace), ...(plan.asked ?? [])];
    if (usesServer(decider) && !canStore) return { client: serverClient(decider, settings, agent) };
    return openClient({ ...decider, granted }, agent, settings);
  }

  /** What the agent can do about a question that nobody can be asked now. */
  function nextStep(judge: Judge, proposal: Proposal, action: ActionOf<"http">): string {
    const { asking } = judge.rule(proposal, hasReadSecret(of));
    const patterns = grantPatterns(asking);
    if (!patterns) return `There is no server to ask, so tell your user. ${NO_OTHER_WAY}`;
    const request = quote(
      action.method === "CONNECT" ? new URL(action.url).host : `${action.method} ${new URL(action.url).origin}`,
    );
    const allow = `${programName()} allow${canStore ? "" : ` --request ${request}`}`;
    const byHand = `Your user can run \`${allow}\` in this project to permit it from now on. ${NO_OTHER_WAY}`;
    if (!canStore) return byHand;
    refused.push(...(grantPatterns(asking.filter((effect) => !patternsCover(refused, effect))) ?? []));
    rememberQuestion(state, { action: { kind: "shell", command: summary }, context }, { patterns: refused });
    const willAsk = plan.canAsk && noteRefusal(of, patterns, inWords(action));
    // A server in the background is not run again, and a rule reaches it as it runs.
    return willAsk && process.connected
      ? `If it was meant, run the same command again, and your user will be asked. ${NO_OTHER_WAY}`
      : byHand;
  }

  const hearStop = ({ target }: Event): void => onStop(messageOf((target as AbortSignal).reason));
  const connected = (): ReturnType<typeof openClient> => (opened ??= open());
  return {
    async propose(action, traffic): Promise<Status> {
      const { client, judge } = await connected();
      const proposal = { action, session, context: { ...context, traffic }, facts: {} };
      // After a resume it is a new signal.
      client.signal.addEventListener("abort", hearStop);
      if (!judge) return client.propose(proposal);
      const status = canStore ? await client.propose(proposal) : unrecorded(judge, proposal);
      return status.verdict === "ask" ? { ...status, next: nextStep(judge, proposal, action) } : status;
    },
    status: async (id, wait) => (await connected()).client.status(id, { wait }),
    report: async (id, outcome) => id && (await connected()).client.report(id, outcome),
  };

  function unrecorded(judge: Judge, proposal: Proposal): Status {
    // A cost cannot be counted here, so a request that has one fails.
    const { ruling } = judge.rule(proposal, hasReadSecret(of), ["allow"]);
    return { ...ruling, id: "", agent, execute: false, state: ruling.verdict === "allow" ? "allowed" : "blocked" };
  }
}
