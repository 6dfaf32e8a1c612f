import type { Effect, EffectKind, Risk, Scope, Trait } from "#protocol";
import type { Scene } from "./scene.ts";
import { shown, UNKNOWN } from "./text.ts";

/** What differs from the usual for an effect's kind. */
export type Details = Partial<Omit<Effect, "kind" | "target" | "why">>;

const REMOTE_DOMAIN = /^(?:api|infra|database|tool)\.|^git\.(?:push|rewrite)|^shell\.network|^secret\.send/;

function usualScope(kind: EffectKind): Scope {
  if (REMOTE_DOMAIN.test(kind)) return "remote";
  if (kind === "shell.opaque") return "unknown";
  return /^(?:shell\.(?:sudo|system|install)|guard|secret)/.test(kind) ? "host" : "workspace";
}

/** A remote write is everyday work only in a declared sandbox, and never where a production marker shows. */
export function remoteWriteRisk(scene: Scene): Risk {
  return scene.settings.environment === "sandbox" && !scene.production ? "warning" : "dangerous";
}

function usualRisk(kind: EffectKind, scene: Scene): Risk {
  switch (kind) {
    case "secret.read":
      return "dangerous";
    case "git.write":
    case "shell.run":
      return scene.elsewhere === undefined || (scene.ownContainer && !scene.production)
        ? "warning"
        : remoteWriteRisk(scene);
    case "filesystem.write":
    case "git.push":
    case "shell.network":
      return "warning";
    default:
      if (kind.endsWith(".read")) return "safe";
      return kind.endsWith(".write") ? remoteWriteRisk(scene) : "dangerous";
  }
}

/** An effect with the scope, network use and risk that are usual for its kind. For files, use `fileEffects`. */
export function effect(scene: Scene, kind: EffectKind, target: string, why: string, details: Details = {}): Effect {
  const usual = details.scope ?? usualScope(kind);
  const scope = scene.elsewhere !== undefined && usual !== "unknown" ? "remote" : usual;
  const traits: Trait[] = details.traits?.slice() ?? [];
  if (scene.elsewhere !== undefined) traits.push("elsewhere");
  if (scene.production && scope === "remote") traits.push("production");
  const made: Effect = {
    kind,
    target: target === UNKNOWN || target === "" ? "unknown" : shown(target, 4096),
    scope,
    network: details.network ?? (usual === "remote" || kind === "shell.install"),
    risk: details.risk ?? usualRisk(kind, scene),
    why: shown(why, 400),
  };
  if (traits.length > 0) made.traits = traits.filter((trait, at) => traits.indexOf(trait) === at);
  if (details.host) made.host = shown(details.host);
  if (details.safer) made.safer = details.safer;
  if (details.program) made.program = details.program;
  if (details.count !== undefined) made.count = details.count;
  if (details.unrestorable !== undefined) made.unrestorable = details.unrestorable;
  return made;
}

/** Code that cannot be read before it runs. */
export function opaque(scene: Scene, target: string, why: string, safer?: string): Effect {
  return effect(scene, "shell.opaque", target, why, { safer });
}

/** An unknown program, subcommand or value. Inside the project's own script, it is part of the project's code. */
export function notUnderstood(scene: Scene, target: string, why: string, safer?: string): Effect {
  return scene.inScript ? effect(scene, "shell.run", target, why) : opaque(scene, target, why, safer);
}
