import type { ClassifierSettings } from "#effects";
import { HoldpointError } from "#protocol";
import { classifierSettings, defaultPolicy, InvalidFileError, type Policy, parsePolicy } from "#rules";
import type { Bus } from "./bus.ts";
import { ACTIVE_POLICY, type PolicySource, policyBucket } from "./channels/controls.ts";
import { encode } from "./envelope.ts";
import { Mirror } from "./mirror.ts";

/** An empty policy that is already published stays in force, as the default. */
function compilePolicy({ text, path }: PolicySource): Policy {
  return path === undefined ? defaultPolicy : parsePolicy(text, path, { mayBeEmpty: true });
}

/** The `max_payload` of the NATS servers that `up` and Compose start. */
const USUAL_PAYLOAD = 8 * 1024 * 1024;
const HEADER_BYTES = 1024;

/** A policy reaches the fleet as one message. */
export function checkPolicySize(source: Required<PolicySource>, maxPayload = USUAL_PAYLOAD): void {
  const bytes = Buffer.byteLength(encode(policyBucket, source)) + HEADER_BYTES;
  if (bytes <= maxPayload) return;
  const mebibytes = (size: number): string => `${(size / 1024 / 1024).toFixed(1)} MiB`;
  const cause = `This file takes ${mebibytes(bytes)} to send, and a NATS message holds ${mebibytes(maxPayload)}.`;
  const message = `${cause} Shorten it, with lists and patterns in place of many rules.`;
  throw new InvalidFileError(source.path, [{ line: 1, column: 1, message }]);
}

/** The policy in force, as the policy service has published it to the fleet. */
export class LivePolicy {
  #active?: { policy: Policy; path?: string };
  #mirror?: Mirror<PolicySource>;

  static async open(bus: Bus): Promise<LivePolicy> {
    const live = new LivePolicy();
    live.#mirror = await Mirror.open(bus, policyBucket, (_key, source) => {
      try {
        live.#active = source && { policy: compilePolicy(source), path: source.path };
      } catch (err) {
        // The rest of the fleet has moved on, so deciding by the old policy could allow what the new one blocks.
        live.#active = undefined;
        bus.log.error({ err }, "This replica cannot read the published policy. Upgrade it.");
      }
    });
    return live;
  }

  get current(): Policy {
    if (this.#active) return this.#active.policy;
    throw new HoldpointError("unavailable", "No policy is in force yet. Start the policy service, then try again.");
  }

  /** Reads past the mirror, for a change that another replica has seen first. */
  async refresh(): Promise<void> {
    await this.#mirror?.refresh(ACTIVE_POLICY);
  }

  /** Holdpoint's own files, which no agent may change. */
  guardedPaths(stateDir: string): string[] {
    return this.#active?.path ? [stateDir, this.#active.path] : [stateDir];
  }

  classifierSettings(agent: string, stateDir: string): ClassifierSettings {
    return classifierSettings(this.current, agent, this.guardedPaths(stateDir));
  }
}
