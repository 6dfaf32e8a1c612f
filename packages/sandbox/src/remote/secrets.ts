import { readFileSync } from "node:fs";
import { type Effect, HoldpointError, isLoopback } from "#protocol";
import { matchesAny } from "#rules";
import { homeOf, type Variables } from "../contain/environment.ts";
import { type Brokered, hostMatches, isFor, newPlaceholder, type ServerTrust } from "../gate/broker.ts";
import type { Watched } from "../gate/watch.ts";
import { brokerKubeconfig } from "./kubeconfig.ts";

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

/** What a command gets of the secrets. */
export interface Credentials {
  variables: Variables;
  /** Shown as they are. */
  files: string[];
  /** Made for it, by path. */
  texts: Record<string, string>;
  /** What the placeholders in those stand for. */
  brokered: Brokered[];
  servers: Record<string, ServerTrust>;
  /** Its programs were given something, so it must neither trust a cache nor leave anything in one. */
  isPrivileged: boolean;
  /** A note for each secret that one of its programs is bound to, and that it does not get. */
  withheld: string[];
}

export const NO_CREDENTIALS: Credentials = {
  variables: {},
  files: [],
  texts: {},
  brokered: [],
  servers: {},
  isPrivileged: false,
  withheld: [],
};

/** They send a token as it is, in a header. One that signs with its secret, or speaks another protocol, needs the value. */
const SENDS_TOKEN = /^(?:gh|glab|curl|wget|https?|xh|git|npm|npx|pnpm|yarn|pip3?|uv|twine|cargo|kubectl|helm)$/;
const GITHUB = ["github.com", "api.github.com", "uploads.github.com"];

/** The hosts to which the gate adds it, where the sandbox can do with a placeholder. */
function brokeredHosts({ programs = [], hosts, variable = "", from_env, from_file }: Secret): string[] | undefined {
  if (!(from_env ?? from_file) || !programs.every((program) => SENDS_TOKEN.test(program))) return undefined;
  return hosts ?? (programs.includes("gh") && /^(?:GH|GITHUB)_TOKEN$/.test(variable) ? GITHUB : undefined);
}

/** Settings that have git and npm sign in with the placeholders. */
function signIns(given: (Brokered & { programs?: string[] })[]): Pick<Credentials, "variables" | "texts"> {
  const of = (wanted: RegExp): [host: string, placeholder: string][] =>
    given.flatMap(({ programs, hosts, placeholder }) =>
      programs?.some((program) => wanted.test(program))
        ? hosts.map((host): [string, string] => [host, placeholder])
        : [],
    );
  const helpers = of(/^git$/).flatMap(([host, placeholder], at) => [
    [`GIT_CONFIG_KEY_${at}`, `credential.${isLoopback(host.replace(/:\d+$/, "")) ? "" : "https://"}${host}.helper`],
    [`GIT_CONFIG_VALUE_${at}`, `!printf 'username=x-access-token\\npassword=${placeholder}\\n' #`],
    ["GIT_CONFIG_COUNT", String(at + 1)],
  ]);
  const npmrc = of(/^(?:npm|npx|pnpm|yarn)$/).map(([host, placeholder]) => `//${host}/:_authToken=${placeholder}\n`);
  return { variables: Object.fromEntries(helpers), texts: npmrc.length > 0 ? { "~/.npmrc": npmrc.join("") } : {} };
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

const withheld = (name: string, why: string): string =>
  `The secret ${name} was withheld: ${why}. An operator can add that under execution.secrets.`;

function whyNotServed(effects: Effect[]): string {
  return effects.some(({ traits }) => traits?.includes("redirected") || traits?.includes("diverted"))
    ? "the command chooses a server that is not among its hosts"
    : "the command also runs a program, or reaches a host, that it is not bound to";
}

/** The executor's secrets, read afresh for one agent's action so that a rotated file is picked up. */
export class Secrets {
  /** Every value, whether or not this action gets it, for redaction. */
  readonly values: string[];
  /** The files that hold them, which no sandbox shows. */
  readonly sources: string[];
  readonly #all: Secret[];
  readonly #usable: Secret[];
  readonly #home: string;

  constructor(bindings: Record<string, SecretBinding>, env: NodeJS.ProcessEnv, agent: string) {
    const all = Object.entries(bindings).map(([name, binding]) => ({
      ...binding,
      name,
      value: readValue(binding, env),
    }));
    this.values = all.flatMap(({ value }) => value ?? []);
    this.sources = all.flatMap(({ from_file }) => from_file ?? []);
    [this.#all, this.#home] = [all, homeOf(env)];
    this.#usable = all.filter(({ agents }) => !agents || matchesAny(agents, agent));
  }

  /**
   * Those whose very value a command may hold. All its programs share its environment, so every one of them must be
   * bound, and every host if any is. A server that the command chose for itself must always be listed.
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

  /** Without a gate, as under `sandbox: none`, nothing can stand for a secret. */
  forCommand(effects: Effect[], isGated: boolean): Credentials {
    const serving = this.#serving(effects);
    // Naming a secret variable is an effect with no host. The gate sees to it that a placeholder is filled only for its own.
    const alone = this.#serving(effects.filter(({ kind, host }) => kind !== "secret.send" || host !== undefined));
    const isRun = ({ programs }: Secret): boolean => effects.some(({ program = "" }) => programs?.includes(program));
    const given = { ...structuredClone(NO_CREDENTIALS), brokered: [] as (Brokered & Pick<Secret, "programs">)[] };
    for (const secret of this.#usable.filter(
      (each) => isRun(each) || (!each.programs && each.hosts && each.variable),
    )) {
      const { name, programs, variable, files = [] } = secret;
      const [hosts, isTrusted] = [isGated ? brokeredHosts(secret) : undefined, serving.includes(secret)];
      const placeholder = newPlaceholder();
      // One that every command gets must not stop them all when it has no value.
      if (hosts && (programs || secret.value))
        given.brokered.push({
          name,
          placeholder,
          hosts,
          programs,
          isTrusted: alone.includes(secret),
          value: required(secret),
        });
      if (variable && (hosts || isTrusted)) given.variables[variable] = hosts ? placeholder : required(secret);
      let isWhole = isTrusted || hosts !== undefined || !variable;
      for (const file of programs ? files : []) {
        const config = isGated ? brokerKubeconfig(name, file.replace(/^~/, this.#home), isTrusted) : undefined;
        if (config) {
          given.texts[file] = config.text;
          given.brokered.push(...config.brokered);
          Object.assign(given.servers, config.servers);
        } else if (isTrusted) given.files.push(file);
        isWhole &&= isTrusted || Boolean(config?.brokered.length);
      }
      if (programs && !isWhole) given.withheld.push(withheld(name, whyNotServed(effects)));
      given.isPrivileged ||= programs !== undefined && (isWhole || hosts !== undefined);
    }
    for (const { name } of this.#all.filter((secret) => isRun(secret) && !this.#usable.includes(secret)))
      given.withheld.push(withheld(name, "this agent is not among its agents"));
    const { variables, texts } = signIns(given.brokered);
    const isOwnFile = (path: string): boolean => given.files.includes(path);
    const made = Object.entries(texts).filter(([path]) => !isOwnFile(path));
    return {
      ...given,
      variables: { ...variables, ...given.variables },
      texts: { ...Object.fromEntries(made), ...given.texts },
    };
  }

  /** The values that the gate looks for in what a command sends. One that its own programs hold, they may use. */
  watchedFor(effects: Effect[]): Watched[] {
    const held = this.#serving(effects).filter((secret) => !brokeredHosts(secret));
    return this.#all.flatMap((secret) => {
      const { name, value, hosts } = secret;
      return value && !(held.includes(secret) && !hosts)
        ? { name, value, hosts: held.includes(secret) ? hosts : [] }
        : [];
    });
  }

  /** The variables that a command gets on whichever host it acts, if it runs the programs that they are bound to. */
  forAnyHost(): Variables {
    return asVariables(this.#usable.filter(({ programs, hosts, value }) => programs && !hosts && value));
  }

  /** A secret that is bound to programs is theirs alone. */
  forUrl(url: URL): Variables {
    return asHeaders(this.#usable.filter((secret) => !secret.programs && isFor(secret, url)));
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
