// Turns each write of a client into a server-side dry run, and answers its later reads as if they had been made.
import { messageOf } from "#protocol";
import type { Interceptor, Reply, Send } from "../../gate/interceptor.ts";
import { OutOfScope, Unpreviewable } from "../system.ts";
import {
  Api,
  type Caught,
  deleteOptionsOf,
  failure,
  isBuiltIn,
  isDryRun,
  isOk,
  isRead,
  isReview,
  jsonIn,
  jsonReply,
  requestKey,
  type Target,
  targetOf,
} from "./api.ts";
import { Dependents } from "./dependents.ts";
import { asSettled, helmRecordIn, isHelmRecord, isSame, type KubeObject, type ObjectChange } from "./objects.ts";

const MOST_WRITES = 2000;
/** These reach a program in the cluster, which may act on a GET. */
const REACHES_INSIDE = /^(?:proxy|exec|attach|portforward)/;

export class DryRun implements Interceptor {
  readonly needsToRead = true;
  /** The one server that was written to. */
  origin: string | undefined;
  /** By path, in the order in which they were first touched. */
  readonly changes = new Map<string, ObjectChange>();
  /** Each write, with the path of the object that it changes. */
  readonly writes: { key: string; path: string }[] = [];
  readonly dependents = new Dependents();
  /** Why there can be no preview, once that is known. */
  obstacle: Error | undefined;
  /** The writes that the server turned down, as it does a delete of something that is not there. */
  readonly turnedDown = new Set<string>();
  readonly #hasHelm: boolean;
  readonly #onProgress: () => void;
  readonly #checks = new Map<string, Promise<void>>();

  constructor(hasHelm: boolean, onProgress: () => void) {
    [this.#hasHelm, this.#onProgress] = [hasHelm, onProgress];
  }

  takes(method: string, url: URL): boolean {
    const target = targetOf(url.pathname);
    if (!isRead(method) || REACHES_INSIDE.test(target?.subresource ?? "")) return true;
    if (!target || target.subresource) return false;
    if (url.searchParams.has("watch") && !url.searchParams.has("sendInitialEvents")) return false;
    return target.name ? this.changes.has(url.pathname) : this.#changedIn(target).length > 0;
  }

  async answer(request: Caught, send: Send): Promise<Reply> {
    const { method, url } = request;
    const [api, target] = [new Api(request, send), targetOf(url.pathname)];
    try {
      if (target && isReview(target)) return await send(request);
      const isKnown = target && (!target.subresource || (target.subresource === "scale" && method !== "DELETE"));
      if (!isKnown || (method !== "POST" && !isRead(method) && !target.name))
        throw new OutOfScope(`It sends ${method} ${url.origin}${url.pathname}, which has no dry run.`);
      if (isRead(method)) return await this.#read(api, request, target);
      this.#onProgress();
      await this.#checkServer(api, url, target);
      return isDryRun(request) ? await send(request) : await this.#write(api, request, target);
    } catch (error) {
      this.obstacle ??= error instanceof Unpreviewable ? error : new Unpreviewable(messageOf(error));
      this.#onProgress();
      return failure(403, "Forbidden", messageOf(error));
    }
  }

  /** A server that does not know `dryRun` would make the change. */
  async #checkServer(api: Api, url: URL, { prefix, group, collection }: Target): Promise<void> {
    this.origin ??= url.origin;
    if (this.origin !== url.origin) throw new Unpreviewable("It changes more than one cluster.");
    const once = (key: string, check: () => Promise<void>): Promise<void> => {
      this.#checks.set(key, this.#checks.get(key) ?? check());
      return this.#checks.get(key) as Promise<void>;
    };
    await once(prefix, async () => {
      const { gitVersion = "" } =
        jsonIn<{ gitVersion?: string }>((await api.call("GET", `${prefix}/version`)).body) ?? {};
      if (!(Number(/^v1\.(\d+)/.exec(gitVersion)?.[1]) >= 19))
        throw new OutOfScope("The server is not known to offer dry runs.");
    });
    if (isBuiltIn(group)) return;
    const version = collection.slice(`${prefix}/apis/${group}/`.length).split("/")[0];
    await once(`${prefix} ${group}`, async () => {
      const service = await api.call("GET", `${prefix}/apis/apiregistration.k8s.io/v1/apiservices/${version}.${group}`);
      if (jsonIn(service.body)?.spec?.service)
        throw new Unpreviewable(`${group} has a server of its own, which may not know dry runs.`);
    });
  }

  async #write(api: Api, request: Caught, target: Target): Promise<Reply> {
    const { method, url, body } = request;
    if (this.writes.length >= MOST_WRITES)
      throw new Unpreviewable(`It makes more than ${MOST_WRITES.toLocaleString("en")} writes.`);
    const sent = jsonIn(body);
    const name =
      target.name ??
      sent?.metadata?.name ??
      (this.#hasHelm ? helmRecordIn(String(body?.toString("latin1"))) : undefined);
    const pathOf = (called: string | undefined): string => `${target.collection}/${called}`;
    const earlier = this.changes.get(pathOf(name));
    const [before, tried] = await Promise.all([
      earlier || method === "POST" ? earlier?.before : api.get(pathOf(name)),
      api.dryRun(request),
    ]);
    // The first server-side apply of an object moves its fields to a new manager, and then applies them again.
    const addsNothing =
      body?.includes('"/metadata/managedFields"') ||
      url.searchParams.get("fieldManager") === "kubectl-last-applied" ||
      (isOk(tried) && isSame(jsonIn(tried.body), earlier?.after));
    if (earlier?.after && method === "PATCH" && !target.subresource && addsNothing)
      return jsonReply(200, earlier.after);
    const reply = this.#asIfEarlierWereMade(request, target, tried, earlier, name);
    if (!isOk(reply)) {
      this.turnedDown.add(requestKey(request, this.#hasHelm));
      return reply;
    }
    const answered = jsonIn(reply.body);
    const isMadeUp = method === "POST" && !name && answered?.metadata.generateName;
    const key = pathOf(isMadeUp ? `${isMadeUp}*${this.writes.length}` : (name ?? answered?.metadata.name));
    const current = earlier ? earlier.after : before;
    const scaled = target.subresource &&
      current && { ...current, spec: { ...current.spec, replicas: answered?.spec?.replicas ?? 0 } };
    this.changes.set(key, { path: key, before, after: method === "DELETE" ? undefined : scaled || answered });
    this.writes.push({ key: requestKey(request, this.#hasHelm), path: key });
    if (method === "DELETE" && before && !isHelmRecord(key)) {
      const isOrphaning = deleteOptionsOf(request).propagationPolicy === "Orphan";
      for (const dependent of await this.dependents.of(api, key, before, isOrphaning))
        if (!this.changes.has(dependent.path)) this.changes.set(dependent.path, dependent);
    }
    return reply;
  }

  /** The server knows nothing of the earlier dry runs, so it may answer otherwise than it would have. */
  #asIfEarlierWereMade(
    request: Caught,
    target: Target,
    tried: Reply,
    earlier: ObjectChange | undefined,
    name?: string,
  ): Reply {
    const { method, body, headers } = request;
    const namespace = this.changes.get(
      target.collection.replace(/\/apis?\/.*\/namespaces\/([^/]+)\/[^/]+$/, "/api/v1/namespaces/$1"),
    );
    const isInNewNamespace = tried.status === 404 && namespace?.after?.kind === "Namespace" && !namespace.before;
    if (!earlier && !isInNewNamespace) return tried;
    const isApply = headers.some(([, value]) => value.startsWith("application/apply-patch"));
    if (!earlier?.after && method !== "POST" && !isApply)
      return failure(404, "NotFound", `${target.resource} "${name}" not found`);
    if (earlier?.after && method === "POST")
      return failure(409, "AlreadyExists", `${target.resource} "${name}" already exists`);
    if (method === "DELETE") return jsonReply(200, { kind: "Status", apiVersion: "v1", status: "Success" });
    if (isHelmRecord(`${target.collection}/${name}`))
      return jsonReply(
        200,
        earlier?.after ?? {
          apiVersion: "v1",
          kind: target.resource === "secrets" ? "Secret" : "ConfigMap",
          metadata: { name },
        },
      );
    const isWhole = method !== "PATCH" || (isApply && !earlier?.after);
    const sent = isWhole && !target.subresource ? jsonIn(body) : undefined;
    if (!sent)
      throw new Unpreviewable(
        `What it does to ${target.resource} ${name ?? ""} depends on one of its own earlier changes.`,
      );
    return jsonReply(method === "PUT" ? 200 : 201, sent);
  }

  #changedIn({ collection }: Target): ObjectChange[] {
    return [...this.changes.values()].filter(
      ({ path }) => !isHelmRecord(path) && targetOf(path)?.collection === collection,
    );
  }

  async #read(api: Api, request: Caught, target: Target): Promise<Reply> {
    const { pathname, searchParams } = request.url;
    if (target.name) {
      const { after } = this.changes.get(pathname) ?? {};
      return after
        ? jsonReply(200, asSettled(after))
        : failure(404, "NotFound", `${target.resource} "${target.name}" not found`);
    }
    // Clients then list instead.
    if (searchParams.has("watch")) return failure(422, "Invalid", "sendInitialEvents is not supported");
    const reply = await api.pass(request);
    const list = jsonIn<{ items?: KubeObject[] | null }>(reply.body);
    if (!isOk(reply) || !list) return reply;
    const changed = this.#changedIn(target);
    const untouched = (list.items ?? []).filter(
      ({ metadata }) => !this.changes.has(`${target.collection}/${metadata.name}`),
    );
    const made = changed.flatMap(({ after }) => (after && isSelected(after, searchParams) ? [asSettled(after)] : []));
    return jsonReply(200, { ...list, items: [...untouched, ...made] });
  }
}

/** By the selectors' plain equalities. */
function isSelected({ metadata }: KubeObject, query: URLSearchParams): boolean {
  const meets = (selector: string, read: (key: string) => string | undefined): boolean =>
    [...(query.get(selector) ?? "").matchAll(/(?:^|,)([\w./-]+)==?([^,]*)/g)].every(
      ([, key = "", value]) => read(key) === value,
    );
  return (
    meets("labelSelector", (key) => metadata.labels?.[key]) &&
    meets("fieldSelector", (key) => metadata[key.replace("metadata.", "")] as string)
  );
}
