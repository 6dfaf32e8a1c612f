// Where remote clients act when a command does not say: their variables and settings files. No credential is kept.
import { delimiter, join } from "node:path";
import { isSecretVariable, repositoryOf, serverOf, withoutCredentials } from "#effects";
import type { Place } from "#protocol";
import { readSmallFile, realPathOf } from "./files.ts";
import { currentBranch, git } from "./git.ts";

export interface Surroundings {
  home: string;
  /** The variables that the action will run with. */
  env: NodeJS.ProcessEnv;
}

/** `file` is the settings file that the command names, or its folder. `name` is a context or remote that it names. */
type Reader = (file: string, name: string, surroundings: Surroundings) => Promise<Place>;

/** Of a secret, only that it is set. */
export function variableIn(env: NodeJS.ProcessEnv, name: string): string {
  const value = env[name] ?? "";
  if (/^[\w+:]+:\/\//.test(value) && !/PASS|TOKEN|KEY|AUTH/.test(name)) return withoutCredentials(value);
  return value !== "" && (isSecretVariable(name) || /PWD|AUTH|ETCDCTL_USER/.test(name)) ? "set" : value;
}

const text = (value: unknown): string | undefined => (typeof value === "string" && value !== "" ? value : undefined);

async function readDocument(path: string): Promise<Record<string, unknown>> {
  const source = await readSmallFile(path);
  if (source === undefined) return {};
  // Loaded here, so that a hook pays for the parser only when a command needs it. JSON is YAML too.
  const { parseDocument } = await import("yaml");
  const document = parseDocument(source, { schema: "failsafe", uniqueKeys: false });
  if (document.errors.length > 0) throw new Error(`${path} is not valid YAML or JSON`);
  return Object(document.toJS());
}

const entriesOf = (list: unknown): Record<string, unknown>[] => (Array.isArray(list) ? list.map(Object) : []);

/** Of several files, the first that sets something wins, as it does for kubectl. */
const kubernetes: Reader = async (file, name, { home, env }) => {
  const paths = (file || env.KUBECONFIG || join(home, ".kube", "config")).split(delimiter).filter(Boolean);
  const configs = await Promise.all(paths.map(readDocument));
  const entry = (kind: string, wanted: unknown): Record<string, unknown> =>
    Object(configs.flatMap((config) => entriesOf(config[`${kind}s`])).find((each) => each.name === wanted)?.[kind]);
  const context = name || configs.map((config) => text(config["current-context"])).find(Boolean);
  const { cluster, namespace } = entry("context", context);
  const server = text(entry("cluster", cluster).server);
  return { context, cluster: server && serverOf(server), namespace: text(namespace) };
};

const docker: Reader = async (_file, name, { home, env }) => {
  const config = await readDocument(join(env.DOCKER_CONFIG || join(home, ".docker"), "config.json"));
  return { context: name || text(config.currentContext) };
};

const gcloud: Reader = async (file, name, { home, env }) => {
  const folder = file || env.CLOUDSDK_CONFIG || join(home, ".config", "gcloud");
  const active = name || (await readSmallFile(join(folder, "active_config")))?.trim() || "default";
  const settings = await readSmallFile(join(folder, "configurations", `config_${active.replaceAll("/", "")}`));
  const setting = (key: string): string | undefined => new RegExp(`^${key} *= *(\\S+)`, "m").exec(settings ?? "")?.[1];
  return { project: setting("project"), region: setting("region") };
};

const azure: Reader = async (file, _name, { home, env }) => {
  const profile = await readDocument(join(file || env.AZURE_CONFIG_DIR || join(home, ".azure"), "azureProfile.json"));
  return { account: text(entriesOf(profile.subscriptions).find(({ isDefault }) => isDefault === "true")?.name) };
};

const terraform: Reader = async (folder) => {
  const path = join(await realPathOf(join(folder, ".terraform")), "environment");
  // Its text is shown, and an agent could link it to a secret.
  if ((await realPathOf(path)) !== path) throw new Error(`${path} is a link`);
  return { stack: (await readSmallFile(path))?.trim().slice(0, 200) || undefined };
};

/** The remote that a bare `git push` goes to, after the action has switched to a branch, or had it track a remote. */
async function usualRemote(folder: string, switched = "", upstream = ""): Promise<string> {
  const [branch, listed] = await Promise.all([
    switched || currentBranch(folder),
    git(folder, ["config", "-z", "--get-regexp", "^(remote|branch)\\."]),
  ]);
  const settings = new Map((listed ?? "").split("\0").map((entry) => entry.split("\n") as [string, string]));
  const isRemote = settings.has(`remote.${upstream}.url`) || /[:/]/.test(upstream);
  if (isRemote) settings.set(`branch.${branch}.remote`, upstream);
  const keys = [`branch.${branch}.pushremote`, "remote.pushdefault", `branch.${branch}.remote`];
  return keys.map((key) => settings.get(key)).find(Boolean) ?? "origin";
}

/** Git takes a name that is no remote's for an address. Listed as this remote, it is rewritten as a push would. */
const AS_ADDRESS = "holdpoint address";

/** Git is asked, since `pushurl`, `insteadOf` and `pushInsteadOf` all change where a push lands. */
const repository: Reader = async (folder, name) => {
  const [isBare, branch, upstream] = /^$|^([^\s:]*) (\S*)$/.exec(name) ?? [];
  const remote = isBare === undefined ? name : await usualRemote(folder, branch, upstream);
  const listed = await git(folder, ["-c", `remote.${AS_ADDRESS}.url=${remote}`, "remote", "--verbose"]);
  const pushes = [...(listed ?? "").matchAll(/^(.*?)\t(.*) \(push\)$/gm)];
  const urlsOf = (wanted: string): string[] => pushes.flatMap(([, each, url]) => (each === wanted && url ? [url] : []));
  const addresses = (listed ? urlsOf(AS_ADDRESS) : [remote]).filter((url) => /[:/]/.test(url));
  const urls = [urlsOf(remote), addresses].find(({ length }) => length > 0);
  return { repository: urls?.map(repositoryOf).join(",") };
};

const READERS: Record<string, Reader> = { kubernetes, docker, gcloud, azure, terraform, git: repository };

/** The place that a client's settings give, by SYSTEM#FILE#NAME. */
export async function placeAt(key: string, surroundings: Surroundings): Promise<Place | undefined> {
  const [, system = "", file = "", name = ""] = /^(\w+)#(.*)#(.*)$/s.exec(key) ?? [];
  const place = await READERS[system]?.(file, name, surroundings);
  return place && Object.fromEntries(Object.entries(place).filter(([, value]) => value !== undefined));
}

export async function kubeContext(surroundings: Surroundings): Promise<string | undefined> {
  return (await kubernetes("", "", surroundings)).context;
}

/** The AWS profile and Google Cloud project that are in force. */
export async function cloudProfile(surroundings: Surroundings): Promise<string | undefined> {
  const { AWS_PROFILE, AWS_DEFAULT_PROFILE, CLOUDSDK_CORE_PROJECT } = surroundings.env;
  const project = CLOUDSDK_CORE_PROJECT || (await gcloud("", "", surroundings)).project;
  return [AWS_PROFILE || AWS_DEFAULT_PROFILE, project].filter(Boolean).join(", ") || undefined;
}
