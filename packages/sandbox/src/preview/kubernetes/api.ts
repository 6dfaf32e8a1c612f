// The Kubernetes API, reached with the credentials of a request that the gate has caught.
import { canonicalJson, sha256 } from "#protocol";
import type { Headers } from "../../gate/headers.ts";
import type { Message, Reply, Send } from "../../gate/interceptor.ts";
import { helmRecordIn, type KubeObject } from "./objects.ts";

export type Caught = Message & { url: URL };

export interface Target {
  /** What a proxy puts before `/api`. */
  prefix: string;
  group: string;
  resource: string;
  collection: string;
  name?: string;
  subresource?: string;
}

const PATH =
  /^(?<collection>(?<prefix>.*?)(?:\/api\/v1|\/apis\/(?<group>[^/]+)\/[^/]+)(?:\/namespaces\/[^/]+(?=\/(?!status$|finalize$)[^/]))?\/(?<resource>[^/]+))(?:\/(?<name>[^/]+)(?:\/(?<subresource>.+))?)?$/;
const JSON_TYPE = "application/json";

export function targetOf(path: string): Target | undefined {
  const parts = PATH.exec(path)?.groups;
  return parts && ({ ...parts, group: parts.group ?? "" } as Target);
}

export const namespaceIn = (path: string): string | undefined => /\/namespaces\/([^/]+)/.exec(path)?.[1];

/** These ask who may do what, and store nothing. */
export const isReview = ({ group }: Target): boolean => /^(?:authorization|authentication)\.k8s\.io$/.test(group);

export const isBuiltIn = (group: string): boolean =>
  /^(?:|apps|batch|policy|autoscaling|(?:networking|storage|scheduling|admissionregistration|rbac\.authorization|apiextensions)\.k8s\.io)$/.test(
    group,
  );

export const isRead = (method: string): boolean => method === "GET" || method === "HEAD";

export const isOk = ({ status }: Reply): boolean => status >= 200 && status < 300;

/** Nothing, for protobuf. */
export function jsonIn<Value = KubeObject>(body: Buffer | undefined): Value | undefined {
  try {
    return JSON.parse(String(body));
  } catch {
    return undefined;
  }
}

export const jsonReply = (status: number, value: unknown): Reply => ({
  status,
  type: JSON_TYPE,
  body: Buffer.from(JSON.stringify(value)),
});

export function failure(code: number, reason: string, message: string): Reply {
  return jsonReply(code, { kind: "Status", apiVersion: "v1", status: "Failure", code, reason, message });
}

export const messageIn = ({ status, body }: Reply): string =>
  jsonIn<{ message?: string }>(body)?.message ?? `status ${status}`;

/** The options of a delete, without any that would make it a dry run or a real one. Protobuf spells the policy out too. */
export function deleteOptionsOf({ body, url }: Caught): Record<string, unknown> {
  const propagationPolicy = /Orphan|Foreground|Background/.exec(`${body}${url.search}`)?.[0];
  return { propagationPolicy, ...jsonIn<object>(body), dryRun: undefined };
}

export const isDryRun = ({ method, url, body }: Caught): boolean =>
  method === "DELETE" && body?.length
    ? Boolean(jsonIn<{ dryRun?: string[] }>(body)?.dryRun?.length)
    : url.searchParams.has("dryRun");

/** Fields that a client fills from the clock or from the object's latest version. */
const PASSING = /^(?:resourceVersion|managedFields|generation|status|kubectl\.kubernetes\.io\/restartedAt)$/;

/** Equal for two requests that ask for the same change. A chart may make up a Secret's values, or a reason to restart, each time. */
export function requestKey(request: Caught, makesUpSecrets: boolean): string {
  const { method, url, body = Buffer.alloc(0) } = request;
  const isSecret = /\/secrets(?:\/|$)/.test(url.pathname);
  const record =
    /\/(?:secrets|configmaps)(?:\/|$)/.test(url.pathname) && helmRecordIn(url.pathname + body.toString("latin1"));
  if (record && makesUpSecrets) return `${method} ${url.pathname} ${record}`;
  const steady = (key: string, value: unknown): unknown => {
    if (PASSING.test(key) && (key !== "status" || typeof value === "object")) return undefined;
    if (makesUpSecrets && /^(?:checksum\/|rollme$)/.test(key)) return undefined;
    return makesUpSecrets && isSecret && /^(?:data|stringData)$/.test(key) && value ? Object.keys(value) : value;
  };
  const content = jsonIn(body) === undefined ? body : canonicalJson([JSON.parse(String(body), steady)]);
  return `${method} ${url.pathname} ${sha256(content)}`;
}

export class Api {
  readonly #headers: Headers;
  readonly #send: Send;

  constructor({ headers }: Caught, send: Send) {
    this.#headers = headers.filter(([name]) => /^(?:host|authorization|user-agent|impersonate-.*)$/i.test(name));
    this.#send = send;
  }

  call(method: string, path: string, body?: object, accept = JSON_TYPE): Promise<Reply> {
    const headers: Headers = [...this.#headers, ["Accept", accept], ["Content-Type", JSON_TYPE]];
    return this.#send({ method, path, headers, body: body && Buffer.from(JSON.stringify(body)) });
  }

  /** Sends a client's own request, and has it answered in JSON. */
  pass({ method, path, headers, body }: Message): Promise<Reply> {
    const others = headers.filter(([name]) => !/^accept$/i.test(name));
    return this.#send({ method, path, body, headers: [...others, ["Accept", JSON_TYPE]] });
  }

  /** Where a delete has a body, the server takes its options from that alone. */
  dryRun(request: Caught): Promise<Reply> {
    const url = new URL(request.url);
    url.searchParams.set("dryRun", "All");
    const path = url.pathname + url.search;
    return request.method === "DELETE"
      ? this.call("DELETE", path, { ...deleteOptionsOf(request), dryRun: ["All"] })
      : this.pass({ ...request, path });
  }

  /** Nothing, where it is not there. */
  async get<Value = KubeObject>(path: string): Promise<Value | undefined> {
    const reply = await this.call("GET", path);
    if (reply.status === 404) return undefined;
    const value = isOk(reply) ? jsonIn<Value>(reply.body) : undefined;
    if (value === undefined) throw new Error(`${path.replace(/\?.*/, "")} cannot be read: ${messageIn(reply)}.`);
    return value;
  }
}
