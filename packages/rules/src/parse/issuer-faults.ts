import { LOCAL_AGENT, LOCAL_HOSTS } from "#protocol";
import { matchesWildcard } from "../match/wildcard.ts";
import type { Binding } from "../schema/issuers.ts";
import type { Settings } from "../schema/policy.ts";
import { namePattern } from "../workloads.ts";
import type { Fault, Path } from "./document.ts";
import { suggest } from "./suggest.ts";

const WHOLE = /^[^*?]+$/;
const OWNER_FIRST = /^[^*?/]+\//;

/** Issuers that vouch for anyone with an account, and the claims that can say whose account. */
const SHARED_ISSUERS: Record<string, { example: string; owners: Record<string, RegExp> }> = {
  "https://token.actions.githubusercontent.com": {
    example: "repository: OWNER/*",
    owners: {
      repository: OWNER_FIRST,
      workflow_ref: OWNER_FIRST,
      sub: /^repo:[^*?/]+\//,
      ...{ repository_id: WHOLE, repository_owner: WHOLE, repository_owner_id: WHOLE, enterprise: WHOLE },
    },
  },
  "https://gitlab.com": {
    example: "project_path: GROUP/*",
    owners: {
      project_path: OWNER_FIRST,
      sub: /^project_path:[^*?/]+\//,
      ...{ project_id: WHOLE, namespace_id: WHOLE, namespace_path: WHOLE },
    },
  },
};

interface Entry {
  issuer: string;
  url: string;
  binding: Binding;
  path: Path;
}

function tooWide({ url, binding }: Entry): string | undefined {
  const claims = Object.entries(binding.claims);
  const shared = SHARED_ISSUERS[url];
  if (shared) {
    const owners = new Map(Object.entries(shared.owners));
    if (claims.some(([claim, patterns]) => patterns.every((pattern) => owners.get(claim)?.test(pattern))))
      return undefined;
    return `Anyone with an account there could get such a token. Say whose it must be, as in ${shared.example}.`;
  }
  const narrows = claims.some(
    ([claim, patterns]) => !["iss", "aud"].includes(claim) && patterns.every((pattern) => /[^*?]/.test(pattern)),
  );
  return narrows ? undefined : "Every token of this issuer would match. Name a claim and its value, such as sub.";
}

function overlap(first: Binding, second: Binding): boolean {
  const [one, other] = [namePattern(first), namePattern(second)];
  return matchesWildcard(one, other) || matchesWildcard(other, one);
}

/** Whoever picks a claim, such as a branch, picks a part of the name, and must not reach another entry's rights by it. */
function clash(entry: Entry, earlier: Entry[]): string | undefined {
  const rights = ({ issuer, binding }: Entry): string =>
    JSON.stringify([issuer, binding.groups?.toSorted() ?? [], binding.workspace]);
  const other = earlier.find((each) => overlap(each.binding, entry.binding) && rights(each) !== rights(entry));
  if (other)
    return `This can give the same name as ${other.binding.name}, whose issuer, groups or workspace differ. Start it with other letters.`;
  const local = [LOCAL_AGENT, ...LOCAL_HOSTS].find((name) => matchesWildcard(namePattern(entry.binding), name));
  return local && `This can give the name ${local}, which is Holdpoint's own. Start it with other letters.`;
}

export function issuerFaults({ issuers = {}, groups = {} }: Settings): Fault[] {
  const fault = (path: Path, message?: string | false): Fault[] => (message ? [{ path, message }] : []);
  const all = Object.entries(issuers);
  const entries = all.flatMap(([issuer, { url, agents }]) =>
    agents.map((binding, index): Entry => ({ issuer, url, binding, path: ["issuers", issuer, "agents", index] })),
  );
  const known = Object.keys(groups);
  const joined = entries.flatMap(({ binding }) => binding.groups ?? []);
  return [
    ...all.flatMap(([name, { url }], index) =>
      fault(
        ["issuers", name, "url"],
        all.findIndex(([, other]) => other.url === url) < index &&
          "Another issuer has this URL. Put their agents in one list.",
      ),
    ),
    ...entries.flatMap((entry, index) => [
      ...fault([...entry.path, "claims"], tooWide(entry)),
      ...fault([...entry.path, "name"], clash(entry, entries.slice(0, index))),
      ...(entry.binding.groups ?? []).flatMap((group, at) =>
        fault(
          [...entry.path, "groups", at],
          !known.includes(group) && `There is no group "${group}". ${suggest(group, known)}`,
        ),
      ),
    ]),
    ...Object.entries(groups).flatMap(([name, { agents }]) =>
      fault(
        ["groups", name],
        !agents &&
          !joined.includes(name) &&
          `The group ${name} has no members. List them under agents, or name it in an issuer's entry.`,
      ),
    ),
  ];
}
