// The user's registry settings for a sandbox that has no home: where packages come from, and nothing else.
import { join } from "node:path";
import { atHome } from "#protocol";
import { systemRegistrySettings } from "../confine/credentials.ts";
import { resolved, statIfThere } from "../paths.ts";
import type { Brokered } from "./broker.ts";
import { textOf } from "./machine.ts";
import { SignIns, urlsIn } from "./sign-ins.ts";

export interface Registries {
  /** By path from the home folder. */
  files: Record<string, string>;
  /** By real path: those of the machine's own files that hold a credential. */
  system: Record<string, string>;
  variables: Record<string, string>;
  /** What the placeholders in those stand for. */
  brokered: Brokered[];
  /** The registries that they name. */
  urls: URL[];
}

type Carried = Pick<Registries, "files" | "variables">;
type Setting = [name: string, value: string];

interface User {
  home: string;
  env: NodeJS.ProcessEnv;
  signIns: SignIns;
}

// Only these are carried. Proxies and authorities are the gate's business, and any other setting may hold a secret.
const NPM_SETTING =
  /^(?:(?:@[^:]+:)?registry|always-auth|\/\/[^\s;#/][^\s;#]*:(?:_authToken|_auth|_password|username|always-auth))$/i;
const PIP_SETTING = /^(?:--)?(?:(?:extra[-_])?index[-_]url|find[-_]links|trusted[-_]host|no[-_]index)\s*[=:]/i;
const PIP_VARIABLE =
  /^(?:(?:PIP|UV)_(?:(?:EXTRA_)?INDEX_URL|FIND_LINKS)|PIP_(?:TRUSTED_HOST|NO_INDEX)|UV_(?:DEFAULT_)?INDEX)$/;
const CARGO_SETTING =
  /^(?:registry\.default|registries\.[\w-]+\.(?:index|protocol)|source\..+\.(?:registry|replace-with|directory|local-registry))$/;
const CARGO_VARIABLE = /^CARGO_(?:REGISTRY_DEFAULT|REGISTRIES_\w+_(?:INDEX|PROTOCOL))$/;
const GO_VARIABLE = /^GO(?:PROXY|NOPROXY|PRIVATE|SUMDB|NOSUMDB|INSECURE)$/;
const LARGEST_FILE = 2 ** 20;

/** Reading a pipe that has a setting's name would never end. */
function read(path: string): string {
  const stats = statIfThere(resolved(path) ?? "/");
  return stats?.isFile() && stats.size <= LARGEST_FILE ? textOf(path).replace(/^\uFEFF|\r/g, "") : "";
}

const configFolder = ({ home, env }: User): string => env.XDG_CONFIG_HOME || join(home, ".config");
const settingsIn = (env: NodeJS.ProcessEnv): Setting[] =>
  Object.entries(env).flatMap(([name, value]): Setting[] => (value ? [[name, value]] : []));

function variablesLike(wanted: RegExp, { env, signIns }: User): Carried["variables"] {
  const named = settingsIn(env).filter(([name]) => wanted.test(name));
  return Object.fromEntries(named.map(([name, value]) => [name, signIns.inUrls(value, name)]));
}

function npm({ home, env, signIns }: User): Carried {
  const given = settingsIn(env).filter(([name]) => /^npm_config_/i.test(name));
  const keyOf = (name: string): string => name.slice("npm_config_".length);
  const path = given.find(([name]) => /^userconfig$/i.test(keyOf(name)))?.[1] ?? join(home, ".npmrc");
  const lines = read(path)
    .replace(/\$\{(\w+)\??\}/g, (_all, name: string) => env[name] ?? "")
    .split("\n")
    .filter((line) => NPM_SETTING.test(line.split("=", 1)[0]?.trim() ?? "") && !/\$\{/.test(line));
  const variables = given
    .filter(([name]) => NPM_SETTING.test(keyOf(name)))
    .map(([name, value]) => [name, signIns.inNpmSetting(keyOf(name), value, "npm's variables")]);
  return { files: { ".npmrc": signIns.inNpmrc(lines.join("\n")) }, variables: Object.fromEntries(variables) };
}

function pip(user: User): Carried {
  const { home, env, signIns } = user;
  const carried = (path: string): string => {
    // An indented line goes on with the setting above it.
    const entries =
      read(path)
        .replace(/^[ \t]*[#;].*\n?/gm, "")
        .match(/^.+(?:\n[ \t]+(?![\w-]+\s*=)\S.*)*/gm) ?? [];
    const kept = entries
      .map((entry) => entry.trim())
      .filter((entry) => /^\[[\w-]+\]$/.test(entry) || PIP_SETTING.test(entry));
    return kept.some((entry) => PIP_SETTING.test(entry)) ? signIns.inUrls(kept.join("\n"), "pip.conf") : "";
  };
  // A file that the variable names takes the place of the user's own.
  const named = env.PIP_CONFIG_FILE && resolved(env.PIP_CONFIG_FILE);
  const files = {
    ".pip/pip.conf": named ? "" : carried(join(home, ".pip/pip.conf")),
    ".config/pip/pip.conf": carried(named || join(configFolder(user), "pip/pip.conf")),
  };
  return { files, variables: variablesLike(PIP_VARIABLE, user) };
}

/** The strings in a TOML file by their dotted keys, from tables, dotted keys and inline tables on one line. */
function tomlStrings(text: string): Setting[] {
  const bare = (key: string): string => key.replace(/\s|["']([\w-]+)["']/g, "$1");
  let table = "";
  return text.split("\n").flatMap((line): Setting[] => {
    const header = /^\s*\[+([^\]]+)\]/.exec(line)?.[1];
    if (header) table = `${bare(header)}.`;
    if (header || /^\s*#/.test(line)) return [];
    const inline = /^([^=]+)=\s*\{/.exec(line)?.[1];
    const pairs = [...line.matchAll(/(?:^|[{,])\s*([\w."' -]+?)\s*=\s*(?:"([^"]*)"|'([^']*)')/g)];
    const prefix = inline ? `${table}${bare(inline)}.` : table;
    return pairs.map(([, key = "", doubly, singly = ""]) => [prefix + bare(key), doubly ?? singly]);
  });
}

function cargo(user: User): Carried {
  const { home, env, signIns } = user;
  // Cargo prefers the name with no extension.
  const settingsOf = (name: string): Setting[] => {
    const path = atHome(`.cargo/${name}`, home, env);
    return tomlStrings(read(path) || read(`${path}.toml`));
  };
  const config = settingsOf("config");
  const lines = config
    .filter(([key]) => CARGO_SETTING.test(key))
    .map(([key, value]) => `${key} = ${JSON.stringify(signIns.inUrls(value, "Cargo's config"))}`);
  const asVariable = ([key, value]: Setting): Setting => [`CARGO_${key.replace(/\W/g, "_").toUpperCase()}`, value];
  const all = new Map([...[...config, ...settingsOf("credentials")].map(asVariable), ...settingsIn(env)]);
  // The token of crates.io itself is not among these: it only publishes.
  const tokens = [...all].flatMap(([name, value]): Setting[] => {
    const index = /^CARGO_REGISTRIES_\w+_TOKEN$/.test(name) ? all.get(name.replace(/TOKEN$/, "INDEX")) : undefined;
    // An index in git does not say which host serves its crates, and its own host is a forge.
    const urls = index?.startsWith("sparse+") ? urlsIn(index) : [];
    return urls.length > 0 ? [[name, signIns.standIn(value, urls, "Cargo's credentials")]] : [];
  });
  // Cargo signs in to a private registry only through a provider that is named.
  if (tokens.length > 0) lines.push('registry.global-credential-providers = ["cargo:token"]');
  return {
    files: { ".cargo/config.toml": lines.join("\n") },
    variables: { ...variablesLike(CARGO_VARIABLE, user), ...Object.fromEntries(tokens) },
  };
}

function go(user: User): Carried {
  const written = [...read(user.env.GOENV || join(configFolder(user), "go/env")).matchAll(/^(\w+)=(.*)$/gm)];
  const env = Object.fromEntries([...written.map(([, name, value]) => [name, value]), ...settingsIn(user.env)]);
  return { files: {}, variables: variablesLike(GO_VARIABLE, { ...user, env }) };
}

/** These keep their other settings, since the sandbox shows them where they hold no credential. */
function system({ env, signIns }: User): Registries["system"] {
  const paths = new Map(systemRegistrySettings(env).map((path) => [resolved(path), path.endsWith("npmrc")]));
  const changed = [...paths].flatMap(([path, isNpm]) => {
    const text = path ? read(path) : "";
    const shown = isNpm ? signIns.inNpmrc(text) : signIns.inUrls(text, "the machine's settings");
    return shown === text ? [] : [[path, shown]];
  });
  return Object.fromEntries(changed);
}

/** Go and pip sign in with .netrc. Its other machines are no registries, and stay behind. */
function netrc({ home, env, signIns }: User, urls: URL[]): string {
  const entries = read(env.NETRC || join(home, ".netrc")).split(/(?:^|\s)(?=machine\s|default\s|macdef\s)/);
  const lines = entries.flatMap((entry) => {
    const [machine, login, password] = ["machine", "login", "password"].map(
      (word) => new RegExp(`(?:^|\\s)${word}\\s+(\\S+)`).exec(entry)?.[1],
    );
    const named = urls.filter(({ host, hostname }) => machine === host || machine === hostname);
    if (named.length === 0 || !login || !password) return [];
    return `machine ${machine} login ${login} password ${signIns.standIn(password, named, ".netrc")}`;
  });
  return lines.join("\n");
}

/** The settings of npm, pip, Cargo and Go, from a home folder and an environment, with a placeholder for each credential. */
export function carryRegistries(home: string, env: NodeJS.ProcessEnv): Registries {
  const user = { home, env, signIns: new SignIns() };
  const parts = [npm, pip, cargo, go].map((carry) => carry(user));
  const files = parts.flatMap((part) => Object.entries(part.files));
  const variables = parts.flatMap((part) => Object.entries(part.variables));
  const machine = system(user);
  const texts = [...files, ...variables].map(([, text]) => text);
  const urls = [...texts, ...Object.values(machine)].flatMap(urlsIn);
  files.push([".netrc", netrc(user, urls)]);
  return {
    files: Object.fromEntries(files.flatMap(([path, text]) => (text ? [[path, `${text}\n`]] : []))),
    system: machine,
    variables: Object.fromEntries(variables),
    brokered: user.signIns.brokered,
    urls,
  };
}
