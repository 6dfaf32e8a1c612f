import type { ClassifierSettings } from "#effects";
import { HoldpointError } from "#protocol";
import { classifierSettings, defaultPolicy, type Policy, parsePolicy } from "#rules";
import type { Bus } from "./bus.ts";
import { ACTIVE_POLICY, type PolicySource, policyBucket } from "./channels/controls.ts";
import { Mirror } from "./mirror.ts";

export function compilePolicy({ text, path }: PolicySource): Policy {
  return path === undefined ? defaultPolicy : parsePolicy(text, path);
}

/** The policy in force, as the policy service has published it to the fleet. */
export class LivePolicy {
  #active?: { policy: Policy; path?: string; settings: Map<string, ClassifierSettings> };
  #mirror?: Mirror<PolicySource>;

  static async open(bus: Bus): Promise<LivePolicy> {
    const live = new LivePolicy();
    live.#mirror = await Mirror.open(bus, policyBucket, (_key, source) => {
      try {
        live.#active = source && { policy: compilePolicy(source), path: source.path, settings: new Map() };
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

  /** What the classifier needs for one agent, with Holdpoint's own files guarded. */
  classifierSettings(agent: string, stateDir: string): ClassifierSettings {
    const key = `${agent} ${stateDir}`;
    const known = this.#active?.settings.get(key);
    if (known) return known;
    const settings = classifierSettings(this.current, agent);
    const policyFile = this.#active?.path ? [this.#active.path] : [];
    const guarded = { ...settings, guardedPaths: [...settings.guardedPaths, stateDir, ...policyFile] };
    this.#active?.settings.set(key, guarded);
    return guarded;
  }
}
