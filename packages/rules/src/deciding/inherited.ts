// A host on the local token has its own name, and is still held by whatever restricts `cli`. What `cli` is given beyond
// that does not carry over, since an enrolled agent may bear a host's name.
import { isLocalHost, LOCAL_AGENT } from "#protocol";
import type { Policy, Situation } from "./model.ts";
import { situate } from "./situation.ts";
import type { Layer } from "./standing.ts";

const NAMELESS = "";

/** What `find` gives for `cli` and not for an agent that the policy says nothing about. */
export function inherited<Item>(
  { policy, question }: Situation,
  find: (situation: Situation) => Item[],
  labelOf: (item: Item, situation: Situation) => string,
): { items: Item[]; common: Set<string> } {
  const { agents, groups, rules, approvals } = policy.settings;
  if (!isLocalHost(question.agent) || !(agents || groups || rules || approvals))
    return { items: [], common: new Set() };
  const [nameless, local] = [
    situate(policy, { ...question, agent: NAMELESS }),
    situate(policy, { ...question, agent: LOCAL_AGENT }),
  ];
  const common = new Set(find(nameless).map((item) => labelOf(item, nameless)));
  return { items: find(local).filter((item) => !common.has(labelOf(item, local))), common };
}

/** The blocks of the policy whose limits and stops hold an agent. `observed` marks a group that is only observed. */
export function restrictingLayers(policy: Policy, agent: string): { layer: Layer; observed: boolean }[] {
  const all = [agent, ...(isLocalHost(agent) ? [LOCAL_AGENT] : [])].flatMap((name) => {
    const { trial, layers, groups } = policy.standing(name);
    return (trial?.layers ?? layers).map((layer) => ({
      layer,
      observed: layer.kind === "group" && !groups.includes(layer.name),
    }));
  });
  const isFirst = ({ kind, name }: Layer, at: number): boolean =>
    all.findIndex(({ layer }) => layer.kind === kind && layer.name === name) === at;
  return all.filter(({ layer }, at) => isFirst(layer, at));
}
