// What is known of Kubernetes objects: which of their fields are the cluster's own, and what comes back after a delete.
import { canonicalJson } from "#protocol";

type Fields = Record<string, unknown>;

export interface KubeObject {
  apiVersion?: string;
  kind?: string;
  metadata: Fields & {
    name?: string;
    namespace?: string;
    uid?: string;
    resourceVersion?: string;
    labels?: Record<string, string>;
    annotations?: Record<string, string>;
    ownerReferences?: { uid: string; controller?: boolean }[];
  };
  spec?: Fields;
  [field: string]: unknown;
}

/** One object's change. A side that is absent stands for an object that is not there. */
export interface ObjectChange {
  path: string;
  before?: KubeObject;
  after?: KubeObject;
  /** The path of the object whose deletion takes it along. */
  goesWith?: string;
  /** A controller made it, and will make it again. */
  isManaged?: boolean;
}

const CONTROLLERS_NOTES =
  /^(?:deployment|pv|volume(?:\.beta)?|endpoints|control-plane\.alpha)\.kubernetes\.io\/|^deprecated\.daemonset\.|^batch\.kubernetes\.io\//;
const LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration";
const ALLOCATED = /^(?:clusterIPs?|volumeName|nodeName|claimRef)$/;
const HELM_RECORD = /sh\.helm\.release\.v1\.[a-z\d.-]+?\.v\d+/;

function without<Value>(
  fields: Record<string, Value> | undefined,
  isDropped: (key: string) => boolean,
): Record<string, Value> | undefined {
  const kept = Object.entries(fields ?? {}).filter(([key]) => !isDropped(key));
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}

/** What someone has asked of the cluster, without what the cluster has added since. */
export function specificationOf(object: KubeObject | undefined): Fields | undefined {
  if (!object) return undefined;
  const { apiVersion: _version, kind: _kind, status: _status, metadata, spec, ...rest } = object;
  const annotations = without(metadata.annotations, (key) => CONTROLLERS_NOTES.test(key) || key === LAST_APPLIED);
  const labels = without(metadata.labels, (key) => key === "kubernetes.io/metadata.name");
  return {
    metadata: labels || annotations ? { labels, annotations } : undefined,
    spec: without(spec, (key) => ALLOCATED.test(key) || key === "finalizers"),
    ...rest,
  };
}

export function isSame(first: KubeObject | undefined, second: KubeObject | undefined): boolean {
  return canonicalJson([specificationOf(first)]) === canonicalJson([specificationOf(second)]);
}

/** The specification with the fields that the cluster fills too, for a write that changes one of those. */
export function inFull(object: KubeObject | undefined): Fields | undefined {
  const { finalizers, ownerReferences } = object?.metadata ?? {};
  const specification = specificationOf(object);
  return (
    object && {
      ...specification,
      spec: object.spec,
      metadata: { ...(specification?.metadata as Fields), finalizers, ownerReferences },
    }
  );
}

export function isSameInFull(first: KubeObject | undefined, second: KubeObject | undefined): boolean {
  return canonicalJson([inFull(first)]) === canonicalJson([inFull(second)]);
}

export function isSecretIn({ kind }: KubeObject, path: (string | number)[]): boolean {
  return kind === "Secret" && path.length === 2 && /^(?:data|stringData)$/.test(String(path[0]));
}

/** The name of the object in which Helm records a release, where a text holds one. */
export const helmRecordIn = (text: string): string | undefined => HELM_RECORD.exec(text)?.[0];

export const isHelmRecord = (path: string): boolean => /\/(?:secrets|configmaps)\/sh\.helm\.release\.v1\./.test(path);

export const hasController = ({ metadata }: KubeObject): boolean =>
  metadata.ownerReferences?.some(({ controller }) => controller) ?? false;

/** Every namespace gets these. */
export function comesWithNamespace({ kind, metadata: { name } }: KubeObject): boolean {
  return (kind === "ServiceAccount" && name === "default") || (kind === "ConfigMap" && name === "kube-root-ca.crt");
}

const LOSSES: Record<string, string> = {
  PersistentVolumeClaim: "its volume's data cannot come back",
  PersistentVolume: "its data cannot come back",
  VolumeSnapshot: "its data cannot come back",
  Job: "it is not made again, since it would run again",
};

/** What an undo cannot bring back of a deleted object. */
export const lossOf = ({ kind = "" }: KubeObject): string | undefined => LOSSES[kind];

/** Whether an undo has anything to do for it. */
export function isRestorable({ before, after, isManaged }: ObjectChange): boolean {
  if (before && !after) return !isManaged && before.kind !== "Job" && !hasController(before);
  return !isSameInFull(before, after);
}

/** A deleted object as it can be created. `uids` gives the new uid of each owner that has been created again. */
export function asNew(object: KubeObject, uids: Map<string, string>): KubeObject {
  const { status: _status, metadata, spec, ...rest } = object;
  const { name, namespace, labels, annotations, ownerReferences } = metadata;
  const isAllocated = (key: string): boolean => ALLOCATED.test(key) && spec?.clusterIP !== "None";
  return {
    ...rest,
    spec: without(spec, isAllocated),
    metadata: {
      ...{ name, namespace, labels },
      annotations: without(annotations, (key) => CONTROLLERS_NOTES.test(key)),
      ownerReferences: ownerReferences?.map((owner) => ({ ...owner, uid: uids.get(owner.uid) ?? owner.uid })),
    },
  };
}

const isTrue = (...types: string[]): Fields[] => types.map((type) => ({ type, status: "True" }));

/** The status that each kind has once it works. A client that waits for a dry run's object is told so. */
const SETTLED: Record<string, (replicas: unknown) => Fields> = {
  Deployment: (replicas) => ({
    ...{ replicas, updatedReplicas: replicas, readyReplicas: replicas, availableReplicas: replicas },
    conditions: [...isTrue("Available"), { type: "Progressing", status: "True", reason: "NewReplicaSetAvailable" }],
  }),
  StatefulSet: (replicas) => ({
    replicas,
    updatedReplicas: replicas,
    readyReplicas: replicas,
    currentReplicas: replicas,
    availableReplicas: replicas,
  }),
  DaemonSet: () => ({
    desiredNumberScheduled: 0,
    currentNumberScheduled: 0,
    updatedNumberScheduled: 0,
    numberAvailable: 0,
    numberReady: 0,
  }),
  Job: () => ({ succeeded: 1, conditions: isTrue("Complete") }),
  Pod: () => ({ phase: "Succeeded", conditions: isTrue("Ready") }),
  PersistentVolumeClaim: () => ({ phase: "Bound" }),
  Namespace: () => ({ phase: "Active" }),
  CustomResourceDefinition: () => ({ conditions: isTrue("Established", "NamesAccepted") }),
};

export function asSettled(object: KubeObject): KubeObject {
  const status = SETTLED[object.kind ?? ""]?.(object.spec?.replicas ?? 1);
  const generation = object.metadata.generation ?? 1;
  return status
    ? { ...object, metadata: { ...object.metadata, generation }, status: { ...status, observedGeneration: generation } }
    : object;
}
