// Which agent an OIDC token stands for. Its name alone says which groups it is in, as for any agent, so that a stop,
// `check` and a replay need only the policy.
import { sha256 } from "#protocol";
import { matchesAny } from "./match/wildcard.ts";
import type { Binding, Issuer } from "./schema/issuers.ts";
import type { Settings } from "./schema/policy.ts";

export type Claims = Record<string, unknown>;

export interface Workload {
  name: string;
  /** Those that made its name. Two workloads may differ here and still come to one name. */
  claims: string;
  workspace?: string;
}

const PLACEHOLDER = /\{([^{}]+)\}/g;
const LONGEST_NAME = 64;
const HASH_LENGTH = 12;

/** A claim's own name may hold dots, as Kubernetes's does in `kubernetes.io.namespace`. */
function valuesOf(claims: unknown, path: string): string[] {
  if (typeof claims !== "object" || claims === null) return [];
  return Object.entries(claims).flatMap(([key, value]) => {
    if (key !== path) return path.startsWith(`${key}.`) ? valuesOf(value, path.slice(key.length + 1)) : [];
    return [value].flat().flatMap((each) => (typeof each === "object" ? [] : String(each)));
  });
}

function fits(binding: Binding, claims: Claims): boolean {
  return Object.entries(binding.claims).every(([path, patterns]) =>
    valuesOf(claims, path).some((value) => matchesAny(patterns, value)),
  );
}

/** The agent, or else why there is none. */
export function workloadOf({ agents }: Issuer, claims: Claims): Workload | string {
  const binding = agents.find((each) => fits(each, claims));
  if (!binding) return "No entry of its `agents` matches the token's claims";
  const paths = [...binding.name.matchAll(PLACEHOLDER)].map(([, path = ""]) => path);
  const lacking = paths.find((path) => valuesOf(claims, path).length !== 1);
  if (lacking) return `The name ${binding.name} needs one value of the claim ${lacking}`;
  const given = JSON.stringify(paths.map((path) => valuesOf(claims, path)[0]));
  const whole = binding.name.replace(PLACEHOLDER, (_, path: string) =>
    valuesOf(claims, path)
      .join()
      .replace(/[^\w-]+/g, "-"),
  );
  const shortened = `${whole.slice(0, LONGEST_NAME - HASH_LENGTH - 1)}-${sha256(given).slice(0, HASH_LENGTH)}`;
  return { name: whole.length > LONGEST_NAME ? shortened : whole, claims: given, workspace: binding.workspace };
}

/** Every name that an entry can give. A long name is cut, so only its start is sure. */
export function namePattern({ name }: Binding): string {
  return name.replace(/\{.*/, "*");
}

/** A group's own patterns, and those of the issuers' entries that name it. */
export function membersOf({ groups, issuers = {} }: Settings, group: string): string[] {
  const bindings = Object.values(issuers).flatMap(({ agents }) => agents);
  const joined = bindings.filter((binding) => binding.groups?.includes(group)).map(namePattern);
  return [...(groups?.[group]?.agents ?? []), ...joined];
}
