import { readFileSync } from "node:fs";
import { type Effect, HoldpointError, isLoopback } from "#protocol";
import type { Variables } from "../contain/environment.ts";
import type { Job } from "../job.ts";

/** A secret as the policy names it: where its value is, and who gets it. */
export interface SecretBinding {
  from_env?: string;
  from_file?: string;
  hosts?: string[];
  programs?: string[];
  databases?: string[];
  servers?: string[];
  agents?: string[];
  variable?: string;
  header?: string;
  files?: string[];
}

type Secret = SecretBinding & { name: string; value?: string };

function hostMatches(patterns: string[] | undefined, host: string | undefined): boolean {
  const name = host?.toLowerCase() ?? "";
  const matches = (pattern: string): boolean =>
    pattern.startsWith("*.") ? name.endsWith(pattern.slice(1)) : name === pattern;
  return patterns?.some((pattern) => matches(pattern.toLowerCase())) ?? false;
}

function readValue({ from_env, from_file }: SecretBinding, env: NodeJS.ProcessEnv): string | undefined {
  try {
    return (from_file ? readFileSync(from_file, "utf8") : from_env && env[from_env])?.trim() || undefined;
  } catch {
    // Only an action that needs it fails, with an error that names it.
    return undefined;
  }
}

function required({ name, value, from_env, from_file }: Secret): string {
  if (value) return value;
  const next = `An operator must provide ${from_env ?? from_file ?? "its from_env or from_file"} to the executor.`;
  throw new HoldpointError("unavailable", `The secret ${name} has no value. ${next}`);
}

const asVariables = (secrets: Secret[]): Variables =>
  Object.fromEntries(secrets.flatMap((secret) => (secret.variable ? [[secret.variable, required(secret)]] : [])));

const asHeaders = (secrets: Secret[]): Variables =>
  Object.fromEntries(
    secrets.map((secret) =>
      secret.header ? [secret.header, required(secret)] : ["authorization", `Bearer ${required(secret)}`],
    ),
  );

/** The executor's secrets, read afresh for one agent's action so that a rotated file is picked up. */
export class Secrets {
  /** Every value, whether or not this action gets it, for redaction. */
  readonly values: string[];
  /** The files that hold them, which no sandbox shows. */
  readonly sources: string[];
  readonly #usable: Secret[];

  constructor(bindings: Record<string, SecretBinding>, env: NodeJS.ProcessEnv, agent: string) {
    const all = Object.entries(bindings).map(([name, binding]) => ({
      ...binding,
      name,
      value: readValue(binding, env),
    }));
    this.values = all.flatMap(({ value }) => value ?? []);
    this.sources = all.flatMap(({ from_file }) => from_file ?? []);
    this.#usable = all.filter(({ agents }) => agents?.includes(agent) ?? true);
  }

  /**
   * All programs of a command share its environment, so every one of them must be bound, and every host if any is.
   * A server that the command chose for itself must always be listed.
   */
  #serving(effects: Effect[]): Secret[] {
    const acting = effects.filter(({ program }) => program !== "cd");
    const serves = ({ programs, hosts }: Secret): boolean =>
      acting.some(({ program }) => program !== undefined) &&
      acting.every(({ kind, program, network, host, traits = [] }) => {
        const bound = program === undefined ? kind.startsWith("filesystem.") : programs?.includes(program);
        const needsListing = traits.includes("redirected") || (hosts && network);
        return bound && !traits.includes("diverted") && (!needsListing || hostMatches(hosts, host));
      });
    return this.#usable.filter(serves);
  }

  forCommand(effects: Effect[]): Job["credentials"] {
    const given = this.#serving(effects);
    return { variables: asVariables(given), files: given.flatMap(({ files }) => files ?? []) };
  }

  /** A note for each secret that one of the command's programs is bound to, and that it does not get. */
  withheldFrom(effects: Effect[]): string[] {
    const given = this.#serving(effects);
    const why = effects.some(({ traits }) => traits?.includes("redirected") || traits?.includes("diverted"))
      ? "the command chooses a server that is not among its hosts"
      : "the command also runs a program, or reaches a host, that it is not bound to";
    return this.#usable
      .filter(
        (secret) => !given.includes(secret) && effects.some(({ program = "" }) => secret.programs?.includes(program)),
      )
      .map(({ name }) => `The secret ${name} was withheld: ${why}. An operator can add that under execution.secrets.`);
  }

  /** The variables that a command gets on whichever host it acts, if it runs the programs that they are bound to. */
  forAnyHost(): Variables {
    return asVariables(this.#usable.filter(({ programs, hosts, value }) => programs && !hosts && value));
  }

  /** A secret that is bound to programs is theirs alone, and none travels unencrypted beyond this machine. */
  forUrl({ protocol, hostname, host }: URL): Variables {
    if (protocol !== "https:" && !isLoopback(hostname)) return {};
    return asHeaders(this.#usable.filter(({ hosts, programs }) => !programs && hostMatches(hosts, host)));
  }

  forDatabase(name: string): string | undefined {
    const secret = this.#usable.find(({ databases }) => databases?.includes(name));
    return secret && required(secret);
  }

  forServer(name: string): { variables: Variables; headers: Variables } {
    const given = this.#usable.filter(({ servers }) => servers?.includes(name));
    return { variables: asVariables(given), headers: asHeaders(given) };
  }
}
