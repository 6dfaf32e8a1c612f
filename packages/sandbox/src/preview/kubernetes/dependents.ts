// What goes with a deleted object: a namespace's contents, the objects that it owns, or those of a definition's kind.
import { Unpreviewable } from "../system.ts";
import { type Api, isBuiltIn, isOk, jsonIn, targetOf } from "./api.ts";
import { comesWithNamespace, hasController, type KubeObject, type ObjectChange } from "./objects.ts";

const MOST_OBJECTS = 5000;
const DISCOVERY = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";
/** Events are no loss, and there are very many. */
const SKIPPED = /^events$/;

interface Kind {
  kind: string;
  apiVersion: string;
  resource: string;
}

interface Discovery {
  items?: {
    metadata: { name?: string };
    versions?: {
      version: string;
      resources?: { resource: string; scope: string; verbs: string[]; responseKind?: { kind: string } }[];
    }[];
  }[];
}

interface Listed {
  path: string;
  object: KubeObject;
}

export class Dependents {
  /** Kinds that these credentials may not list, and owners whose objects were not searched for. */
  readonly unlisted = new Set<string>();
  readonly #namespaces = new Map<string, Promise<Listed[]>>();
  #kinds: Promise<Kind[]> | undefined;

  /** Owners come before what they own. */
  async of(api: Api, path: string, object: KubeObject, isOrphaning = false): Promise<ObjectChange[]> {
    const { prefix = "", group = "" } = targetOf(path) ?? {};
    const { name = "", namespace, uid } = object.metadata;
    let found: Listed[] = [];
    if (object.kind === "Namespace") found = await this.#inNamespace(api, prefix, name);
    else if (object.kind === "CustomResourceDefinition") found = await this.#list(api, prefix, kindDefinedBy(object));
    else if (namespace && !isOrphaning) found = ownedBy(uid, await this.#inNamespace(api, prefix, namespace));
    // What such an object owns may be of any kind, in any namespace.
    else if (!isOrphaning && !isBuiltIn(group)) this.unlisted.add(path);
    const services = new Set(
      found.flatMap(({ object }) => (object.kind === "Service" && object.spec?.selector ? [object.metadata.name] : [])),
    );
    const isOwned = ({ object }: Listed): number => Number(Boolean(object.metadata.ownerReferences));
    return found
      .filter(({ object }) => !comesWithNamespace(object))
      .toSorted((first, second) => isOwned(first) - isOwned(second))
      .map((each) => ({
        ...{ path: each.path, before: each.object, goesWith: path },
        isManaged:
          hasController(each.object) || (each.object.kind === "Endpoints" && services.has(each.object.metadata.name)),
      }));
  }

  #inNamespace(api: Api, prefix: string, namespace: string): Promise<Listed[]> {
    const list = async (): Promise<Listed[]> => {
      this.#kinds ??= namespacedKinds(api, prefix);
      const all = (
        await Promise.all((await this.#kinds).map((kind) => this.#list(api, prefix, kind, namespace)))
      ).flat();
      if (all.length > MOST_OBJECTS) throw tooMany();
      return all;
    };
    const listing = this.#namespaces.get(namespace) ?? list();
    this.#namespaces.set(namespace, listing);
    return listing;
  }

  async #list(api: Api, prefix: string, { kind, apiVersion, resource }: Kind, namespace?: string): Promise<Listed[]> {
    const collection = (within: string | undefined): string =>
      `${prefix}/${apiVersion === "v1" ? "api" : "apis"}/${apiVersion}${within ? `/namespaces/${within}` : ""}/${resource}`;
    const reply = await api.call("GET", `${collection(namespace)}?limit=${MOST_OBJECTS}`);
    const list = isOk(reply) ? jsonIn<{ items: KubeObject[]; metadata: { continue?: string } }>(reply.body) : undefined;
    if (!list && reply.status !== 404) this.unlisted.add(kind);
    if (list?.metadata.continue) throw tooMany();
    return (list?.items ?? []).map((item) => ({
      path: `${collection(item.metadata.namespace)}/${item.metadata.name}`,
      object: { apiVersion, kind, ...item },
    }));
  }
}

const tooMany = (): Error =>
  new Unpreviewable(`More than ${MOST_OBJECTS.toLocaleString("en")} objects would have to be read.`);

function kindDefinedBy({ spec }: KubeObject): Kind {
  const { group, names, versions } = spec as {
    group: string;
    names: Record<"kind" | "plural", string>;
    versions: { name: string; served: boolean }[];
  };
  return {
    kind: names.kind,
    resource: names.plural,
    apiVersion: `${group}/${versions.find(({ served }) => served)?.name}`,
  };
}

async function namespacedKinds(api: Api, prefix: string): Promise<Kind[]> {
  const replies = await Promise.all(
    ["api", "apis"].map((root) => api.call("GET", `${prefix}/${root}`, undefined, DISCOVERY)),
  );
  const groups = replies.flatMap(({ body }) => {
    const { items } = jsonIn<Discovery>(body) ?? {};
    if (!items) throw new Unpreviewable("The cluster does not list its kinds as Kubernetes has since 1.30.");
    return items;
  });
  return groups.flatMap(({ metadata: { name }, versions = [] }) => {
    // The preferred version comes first.
    const all = versions.flatMap(({ version, resources = [] }) =>
      resources
        .filter(
          ({ resource, scope, verbs }) =>
            scope === "Namespaced" && verbs.includes("list") && verbs.includes("delete") && !SKIPPED.test(resource),
        )
        .map(({ resource, responseKind }) => ({
          resource,
          kind: responseKind?.kind ?? resource,
          apiVersion: name ? `${name}/${version}` : version,
        })),
    );
    return all.filter((kind, at) => all.findIndex(({ resource }) => resource === kind.resource) === at);
  });
}

/** An object goes once all its owners have. */
function ownedBy(uid: string | undefined, all: Listed[]): Listed[] {
  const gone = new Set([uid]);
  const found: Listed[] = [];
  for (let size = 0; size < gone.size; ) {
    size = gone.size;
    for (const each of all) {
      const { uid: own, ownerReferences: owners = [] } = each.object.metadata;
      if (gone.has(own) || owners.length === 0 || !owners.every((owner) => gone.has(owner.uid))) continue;
      gone.add(own);
      found.push(each);
    }
  }
  return found;
}
