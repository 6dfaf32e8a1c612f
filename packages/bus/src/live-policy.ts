import type { ClassifierSettings } from "#effects";
import { HoldpointError } from "#protocol";
import { classifierSettings, defaultPolicy, type Policy, parsePolicy } from "#rules";
import type { Bus } from "./bus.ts";
import { type PolicySource, policyBucket } from "./channels/controls.ts";
import { Mirror } from "./mirror.ts";

export function compilePolicy({ text, path }: PolicySource): Policy {
  return path === undefined ? defaultPolicy : parsePolicy(text, path);
}

/** The policy in force, as the policy service has published it to the fleet. */
export class LivePolicy {
  #active?: { policy: Policy; path?: string };

  static async open(bus: Bus): Promise<LivePolicy> {
    const live = new LivePolicy();
    await Mirror.open(bus, policyBucket, (_key, source) => {
      live.#active = source && { policy: compilePolicy(source), path: source.path };
    });
    return live;
  }

  get current(): Policy {
    if (this.#active) return this.#active.policy;
    throw new HoldpointError("unavailable", "No policy is in force yet. Start the policy service, then try again.");
  }

  /** What the classifier needs for one agent, with Holdpoint's own files guarded. */
  classifierSettings(agent: string, stateDir: string): ClassifierSettings {
    const settings = classifierSettings(this.current, agent);
    const policyFile = this.#active?.path ? [this.#active.path] : [];
    return { ...settings, guardedPaths: [...settings.guardedPaths, stateDir, ...policyFile] };
  }
}
