import type { ClassifierSettings } from "#effects";
import type { SessionView } from "#facts";
import {
  type Action,
  type AgentVerb,
  checkSendable,
  clip,
  HoldpointError,
  isSettled,
  type Proposal,
  type Status,
} from "#protocol";
import type { GuardOptions, Holdpoint, Outcome, WaitOptions } from "./client.ts";
import { runAndReport } from "./outcome.ts";
import { mayRun, RefusedError } from "./refusal.ts";
import { isObject, uniqueId } from "./state.ts";
import { standingIn, withSurroundings } from "./surroundings.ts";
import { toolAction } from "./tool-action.ts";
import type { Requests, StopNotice, Transport } from "./transports/transport.ts";

const PASSING_TROUBLE = ["unavailable", "busy", "internal"];
const ANSWER_MS = 10_000;
const LONGEST_POLL_SECONDS = 25;
/** Both streams fit in one message, even if every character needs escaping. */
const REPORTED_CHARACTERS = 32 * 1024;

export interface ClientSettings {
  /** Merged into every proposal. */
  defaults?: Partial<Proposal>;
  retrySeconds: number;
  /** For finding out which facts bear on an action. */
  classifier: ClassifierSettings;
  sessionView?: SessionView;
  /** Where the caller stands, for actions that the executor runs. */
  callerFolder?: () => string | undefined;
  /** Throws if a proposal is malformed. */
  validate?: (proposal: Proposal) => void;
  /** Called when a proposal starts to wait for a person. */
  onPending?: (proposal: Proposal, status: Status) => Promise<void>;
}

export function isPassingTrouble(error: unknown): boolean {
  return error instanceof HoldpointError && PASSING_TROUBLE.includes(error.code);
}

export function toProposal(given: string | Action | Proposal): Proposal {
  if (typeof given === "string") return { action: { kind: "shell", command: given } };
  if (!isObject(given)) throw new HoldpointError("invalid_request", "Give a shell command, an action or a proposal.");
  return "kind" in given ? { action: given } : given;
}

export class AgentClient implements Holdpoint {
  readonly #transport: Transport;
  readonly #settings: ClientSettings;
  /** Proposals that wait for a person, as they were given, so that their facts can be gathered again. */
  readonly #waiting = new Map<string, Proposal>();
  #stop: AbortController | undefined;
  #closed = false;

  constructor(transport: Transport, settings: ClientSettings) {
    this.#transport = transport;
    this.#settings = settings;
  }

  get signal(): AbortSignal {
    if (!this.#stop) {
      this.#stop = new AbortController();
      this.#transport.watchStops?.((stops) => this.#hearStops(stops));
    }
    return this.#stop.signal;
  }

  async propose(given: string | Action | Proposal, options: WaitOptions = {}): Promise<Status> {
    options.signal?.throwIfAborted();
    const { defaults, classifier, sessionView, callerFolder, validate, onPending } = this.#settings;
    const own = toProposal(given);
    const merged = { ...defaults, ...own, id: own.id ?? uniqueId(), context: { ...defaults?.context, ...own.context } };
    // Before the facts too, since finding out which are needed means reading the action.
    checkSendable(merged, "proposal");
    validate?.(merged);
    const proposal = merged.execute
      ? standingIn(callerFolder?.(), merged)
      : await withSurroundings(merged, classifier, sessionView);
    checkSendable(proposal, "proposal");
    // Not abortable: a proposal can be withdrawn only once it is known to have arrived.
    const status = await this.#request("propose", proposal);
    if (status.state === "pending") {
      await onPending?.(proposal, status);
      if (!merged.execute && !merged.facts) this.#waiting.set(status.id, { ...proposal, facts: undefined });
    }
    return this.#follow(status, options);
  }

  async run(given: string | Action | Proposal, options: WaitOptions = {}): Promise<Status> {
    return this.propose({ ...toProposal(given), execute: true }, { ...options, wait: options.wait ?? true });
  }

  async status(id: string, options: WaitOptions = {}): Promise<Status> {
    return this.#follow(await this.#request("status", { id }), options);
  }

  report(id: string, { exitCode, output, error, measured }: Outcome): Promise<Status> {
    const kept = (text?: string): string | undefined => text && clip(text, REPORTED_CHARACTERS);
    return this.#request("report", { id, exitCode, output: kept(output), error: kept(error), measured });
  }

  cancel(id: string): Promise<Status> {
    return this.#request("cancel", { id });
  }

  guard<Args extends unknown[], Value>(
    fn: (...args: Args) => Value,
    { describe, wait = true, signal }: GuardOptions<Args> = {},
  ): (...args: Args) => Promise<Awaited<Value>> {
    const client = this;
    return async function (this: unknown, ...args: Args): Promise<Awaited<Value>> {
      const action = describe?.(...args) ?? toolAction("agent", fn.name || "unnamed", args.length > 1 ? args : args[0]);
      const status = await client.propose(action, { wait, signal });
      if (!mayRun(status)) throw new RefusedError(status);
      return runAndReport(client, status.id, () => fn.apply(this, args));
    };
  }

  close(): Promise<void> {
    this.#closed = true;
    return this.#transport.close();
  }

  #hearStops(stops: StopNotice[]): void {
    const ours = this.#settings.defaults?.session ?? "";
    const stop = stops.find(({ kind, session = ours }) => kind === "stop" && session === ours);
    if (stop) {
      const message = `Emergency stop by ${stop.by}${stop.reason ? `: ${stop.reason}` : ""}. Wait for an operator to resume.`;
      this.#stop?.abort(new HoldpointError("forbidden", message));
    } else if (this.#stop?.signal.aborted) this.#stop = new AbortController();
  }

  async #follow(first: Status, { wait = false, signal }: WaitOptions): Promise<Status> {
    const deadline = wait === true ? Number.POSITIVE_INFINITY : Date.now() + Number(wait) * 1000;
    let status = first;
    try {
      signal?.throwIfAborted();
      for (;;) {
        status = await this.#checked(status);
        if (isSettled(status) || Date.now() >= deadline) return status;
        status = await this.#request("status", { id: status.id, wait: LONGEST_POLL_SECONDS }, signal, deadline);
      }
    } catch (error) {
      if (signal?.aborted) await this.cancel(status.id).catch(() => undefined);
      throw error;
    }
  }

  /** An approval holds only for the files and the place that were shown, so the server is told how they stand now. */
  async #checked(status: Status): Promise<Status> {
    const proposal = this.#waiting.get(status.id);
    if (!proposal || status.state === "pending") return status;
    const current =
      status.state === "approved"
        ? await this.#request(
            "propose",
            await withSurroundings(proposal, this.#settings.classifier, this.#settings.sessionView),
          )
        : status;
    if (current.state !== "pending") this.#waiting.delete(status.id);
    return current;
  }

  /** Requests outlive a restart of the server, so a wait goes on trying until its own deadline. */
  async #request<Verb extends AgentVerb>(
    verb: Verb,
    body: Requests[Verb],
    signal?: AbortSignal,
    patientUntil = 0,
  ): Promise<Status> {
    const giveUp = Math.max(Date.now() + this.#settings.retrySeconds * 1000, patientUntil);
    for (let pause = 50; ; pause = Math.min(pause * 2, 1000)) {
      try {
        signal?.throwIfAborted();
        // A wait that was cut off goes on for the time that is left, and does not begin again.
        const left = "wait" in body && {
          wait: Math.min(body.wait ?? 0, Math.max(patientUntil - Date.now(), 1) / 1000),
        };
        const timeoutMs = ANSWER_MS + (left ? left.wait * 1000 : 0);
        return await this.#transport.request(verb, { ...body, ...left }, { timeoutMs, signal });
      } catch (error) {
        if (!isPassingTrouble(error) || this.#closed || Date.now() + pause > giveUp) throw error;
        await new Promise((resolve) => setTimeout(resolve, pause * (0.5 + Math.random() / 2)));
      }
    }
  }
}
