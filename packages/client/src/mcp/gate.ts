import { type Context, canonicalJson, HoldpointError, type Proposal, type Status, sha256 } from "#protocol";
import type { Holdpoint, Outcome } from "../client.ts";
import { mayChangeFiles } from "../keep/changing.ts";
import { closeCall, type Opened, openCall, withdrawCall } from "../keep/kept-call.ts";
import { asReported, damageNotice } from "../keep/reporting.ts";
import { allowancesOf } from "../local/allowances.ts";
import type { Judge } from "../local/judge.ts";
import { rememberQuestion } from "../local/project-rules.ts";
import { hiderFor } from "../mask/output.ts";
import { reportQuietly } from "../outcome.ts";
import { programName } from "../program.ts";
import { isUnasked, mayRun, RefusedError } from "../refusal.ts";
import { toolAction } from "../tool-action.ts";
import { Catalogue, type ListTools } from "./catalogue.ts";
import { outcomeOf } from "./messages.ts";
import { acceptPin, hasChanged } from "./pins.ts";
import { Tasks } from "./tasks.ts";

const CHANGED = "This tool's definition has changed since it was first seen.";
const MOST_CONTINUATIONS = 1000;

type Params = Record<string, unknown>;

export interface GateSettings {
  client: Holdpoint;
  /** The policy, where this process decides. */
  judge?: Judge;
  session: string;
  state: string;
  /** The server's name in policies. */
  server: string;
  identity: string;
  context: Context;
  waitSeconds: number;
}

function continuationKey({ name, arguments: input = {} }: Params, requestState: unknown): string {
  return sha256(canonicalJson({ name, input, requestState }));
}

/** Decides on the tool calls of one conversation with a server. */
export class Gate {
  readonly catalogue: Catalogue;
  readonly tasks = new Tasks();
  readonly #settings: GateSettings;
  /** Calls that the server has paused for the client's input, each good for one return. */
  readonly #continuations = new Map<string, string>();
  /** The checkpoints of the calls that are under way. */
  readonly #opened = new Map<string, Opened>();
  readonly #judged = new Map<string, { name: string; hash: string }>();

  constructor(settings: GateSettings) {
    this.#settings = settings;
    this.catalogue = new Catalogue(settings.state, settings.identity);
  }

  /** The id of the proposal under which the call may run. Throws if it may not. */
  async admit(params: Params, list: ListTools, signal: AbortSignal): Promise<string> {
    const { client, state, server, context, waitSeconds } = this.#settings;
    const deadline = Date.now() + waitSeconds * 1000;
    const resumed = await this.#resume(params);
    if (resumed) return resumed;
    if (typeof params.name !== "string") throw new HoldpointError("invalid_request", "The call names no tool.");
    const tool = await this.catalogue.find(params.name, list);
    const changed = tool && hasChanged(tool.pin) ? tool.pin : undefined;
    // The hash makes this another action than before the change, which no earlier approval covers.
    const annotations = changed ? { ...tool?.annotations, changedDefinition: changed.hash } : tool?.annotations;
    const action = { ...toolAction(server, params.name, params.arguments), annotations };
    const proposal: Proposal = {
      action,
      context: { ...context, layers: ["keep"] },
      ...(changed && { approval_required: true, reason: CHANGED }),
    };
    const status = await client.propose(proposal, { wait: Math.max(deadline - Date.now(), 0) / 1000, signal });
    if (changed && isUnasked(status)) {
      rememberQuestion(state, proposal, { definition: changed });
      throw new RefusedError({ ...status, next: `${CHANGED} Your user can accept it with \`holdpoint allow\`.` });
    }
    if (!mayRun(status))
      throw new RefusedError(
        changed ? { ...status, reasons: [{ rule: "mcp", message: CHANGED }, ...status.reasons] } : status,
      );
    if (changed) acceptPin(changed);
    await this.#checkpoint(status, `${server} ${params.name}`);
    if (tool) this.#judged.set(status.id, { name: params.name, hash: tool.pin.hash });
    return status.id;
  }

  /** Whether the tool is still defined as when its call was admitted. A new session may define it otherwise. */
  async isAsJudged(id: string, list: ListTools): Promise<boolean> {
    const judged = this.#judged.get(id);
    this.#judged.delete(id);
    return !judged || (await this.catalogue.find(judged.name, list))?.pin.hash === judged.hash;
  }

  /** Takes the server's result, which either ends the call or pauses it. */
  async conclude(id: string, params: Params, result: Params): Promise<void> {
    if (result.resultType === "input_required") {
      if (this.#continuations.size >= MOST_CONTINUATIONS) this.#continuations.clear();
      this.#continuations.set(continuationKey(params, result.requestState), id);
      return;
    }
    await this.report(id, outcomeOf(result));
  }

  /** With no outcome, its files are measured and nothing is reported, so that it ends as `unknown`. */
  async report(id: string, outcome: Outcome | undefined): Promise<void> {
    const { client, state, judge, context } = this.#settings;
    const opened = this.#take(id);
    const measure = async (): Promise<Outcome["measured"]> => {
      const aftermath = opened && (await closeCall(state, opened));
      if (!aftermath) return undefined;
      const notice = damageNotice(aftermath, id);
      if (notice) console.error(notice);
      return asReported(aftermath, await hiderFor([context.workspace ?? "/"], state), !judge);
    };
    // What cannot be measured now is found at the next checkpoint.
    const measured = await measure().catch(() => undefined);
    if (outcome) await reportQuietly(client, id, { ...outcome, measured });
  }

  async withdraw(id: string): Promise<void> {
    const opened = this.#take(id);
    if (opened) await withdrawCall(this.#settings.state, opened);
    await this.#settings.client.cancel(id);
  }

  #take(id: string): Opened | undefined {
    const opened = this.#opened.get(id);
    this.#opened.delete(id);
    return opened;
  }

  async #checkpoint({ id, agent, effects, state: decided }: Status, summary: string): Promise<void> {
    const { state, session, judge, context } = this.#settings;
    const { workspace, folders = [] } = context;
    if (!workspace || !mayChangeFiles(effects)) return;
    const call = { id, agent, session, workspace, summary, host: process.pid };
    const { folders: mayLose } = allowancesOf(state, workspace);
    const opened = await openCall(state, { ...call, effects, folders, mayLose, limits: judge?.undoLimits });
    this.#opened.set(id, opened);
    if (!opened.wouldLose || decided === "approved") return;
    await this.withdraw(id);
    const next = `If it may go with no undo, your user can run \`${programName()} allow --folder ${opened.wouldLose}\`.`;
    throw new HoldpointError("too_large", `${opened.wouldLose} is too large to save. ${next}`);
  }

  async #resume(params: Params): Promise<string | undefined> {
    if (params.requestState === undefined && params.inputResponses === undefined) return undefined;
    const key = continuationKey(params, params.requestState);
    const id = this.#continuations.get(key);
    this.#continuations.delete(key);
    // A stop may have ended the proposal while the client was answering.
    return id && mayRun(await this.#settings.client.status(id)) ? id : undefined;
  }
}
