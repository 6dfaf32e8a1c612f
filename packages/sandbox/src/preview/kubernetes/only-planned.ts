// Lets a client make the writes that its dry run made, to objects that are as they were then, and no others.
import { messageOf } from "#protocol";
import type { Interceptor, Reply, Send } from "../../gate/interceptor.ts";
import {
  Api,
  type Caught,
  deleteOptionsOf,
  failure,
  isDryRun,
  isOk,
  isRead,
  isReview,
  jsonIn,
  requestKey,
  type Target,
  targetOf,
} from "./api.ts";
import type { DryRun } from "./dry-run.ts";
import { isHelmRecord, isSame, type KubeObject, type ObjectChange } from "./objects.ts";

const MOST_TRIES = 5;

export class OnlyPlanned implements Interceptor {
  readonly needsToRead = true;
  /** What has really been changed, by the path that the plan gave it. */
  readonly made = new Map<string, ObjectChange>();
  /** The objects to which a write was sent, and not refused by the server. */
  readonly sent = new Set<string>();
  readonly refusals = new Set<string>();
  readonly #plan: DryRun;
  readonly #left: DryRun["writes"];
  readonly #hasHelm: boolean;

  constructor(plan: DryRun, hasHelm: boolean) {
    [this.#plan, this.#left, this.#hasHelm] = [plan, [...plan.writes], hasHelm];
  }

  takes(method: string): boolean {
    return !isRead(method);
  }

  async answer(request: Caught, send: Send): Promise<Reply> {
    const { method, url } = request;
    const [api, target] = [new Api(request, send), targetOf(url.pathname)];
    const isCluster = target && url.origin === this.#plan.origin;
    if (target && (isReview(target) || (isCluster && isDryRun(request)))) return send(request);
    const key = requestKey(request, this.#hasHelm);
    const planned = isCluster ? this.#left.find((write) => write.key === key) : undefined;
    const tried = isCluster && !planned && this.#plan.turnedDown.has(key) ? await api.dryRun(request) : undefined;
    if (tried && !isOk(tried)) return tried;
    const path = planned?.path ?? `${target?.collection}/${target?.name}`;
    if (!isCluster || !(planned || (await this.#goesNoFurther(api, request, path))))
      return this.#refuse(`${method} ${url.pathname} was not in its preview, so it was not sent.`);
    // Taken at once, since a client may send two alike side by side.
    if (planned) this.#left.splice(this.#left.indexOf(planned), 1);
    const reply = await this.#send(api, request, target, path).catch((error: unknown) =>
      failure(502, "InternalError", messageOf(error)),
    );
    if (planned && !isOk(reply)) this.#left.push(planned);
    return reply;
  }

  #refuse(why: string): Reply {
    this.refusals.add(why);
    return failure(403, "Forbidden", `Holdpoint: ${why}`);
  }

  /** A client may record a failed rollout, put back what it has changed, or write it again as it is. */
  async #goesNoFurther(api: Api, request: Caught, path: string): Promise<boolean> {
    const { method, url, body } = request;
    if (this.#hasHelm && /\/(?:secrets|configmaps)(?:\/|$)/.test(url.pathname) && method !== "DELETE")
      if (isHelmRecord(path) || (method === "POST" && body?.includes("helm.sh/release.v1"))) return this.made.size > 0;
    const made = this.made.get(path);
    if (!made || method === "POST") return false;
    if (method === "DELETE") return !made.before;
    const tried = await api.dryRun(request);
    return isOk(tried) && [made.before, made.after].some((side) => isSame(jsonIn(tried.body), side));
  }

  async #send(api: Api, request: Caught, target: Target, key: string): Promise<Reply> {
    const { method } = request;
    const earlier = this.made.get(key);
    const { before } = earlier ?? this.#plan.changes.get(key) ?? {};
    const path = `${target.collection}/${target.name}`;
    let reply: Reply | undefined;
    // Its status may change at any moment, which gives it a new version but is no reason to stop.
    for (let tries = 0, version: string | undefined; tries < MOST_TRIES; tries++) {
      const current = method === "POST" ? undefined : await api.get(path);
      const isGoneAlready = method === "DELETE" && !current;
      if (!earlier && !isGoneAlready && (!isSame(current, before) || current?.metadata.uid !== before?.metadata.uid))
        return this.#refuse(`${path} has changed since its preview, so it was left alone.`);
      if (reply && current?.metadata.resourceVersion === version) break;
      version = current?.metadata.resourceVersion;
      this.sent.add(key);
      reply = await this.#atVersion(api, request, current);
      if (!earlier && reply.status >= 400 && reply.status < 500) this.sent.delete(key);
      if (reply.status !== 409 || method === "PUT") break;
    }
    if (!reply || !isOk(reply)) return reply ?? failure(409, "Conflict", "It keeps changing.");
    const answered = target.subresource ? await api.get(path) : jsonIn(reply.body);
    const real = method === "POST" ? `${target.collection}/${answered?.metadata.name}` : path;
    this.made.set(key.endsWith("/undefined") ? real : key, {
      path: real,
      before,
      after: method === "DELETE" ? undefined : answered,
    });
    return reply;
  }

  /** The server refuses the write if the object has changed since it was compared. A PUT names its version itself. */
  #atVersion(api: Api, request: Caught, current: KubeObject | undefined): Promise<Reply> {
    const { uid, resourceVersion } = current?.metadata ?? {};
    if (request.method === "DELETE")
      return api.call("DELETE", request.path, { ...deleteOptionsOf(request), preconditions: { uid, resourceVersion } });
    const patch = request.method === "PATCH" && current ? jsonIn<unknown[] | KubeObject>(request.body) : undefined;
    if (!patch) return api.pass(request);
    const pinned = Array.isArray(patch)
      ? [...patch, { op: "replace", path: "/metadata/resourceVersion", value: resourceVersion }]
      : { ...patch, metadata: { resourceVersion, ...patch.metadata } };
    return api.pass({ ...request, body: Buffer.from(JSON.stringify(pinned)) });
  }
}
