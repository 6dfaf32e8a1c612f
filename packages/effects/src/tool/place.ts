import type { PlacePart } from "#protocol";
import { withoutCredentials } from "../place/address.ts";
import { at, type Scene } from "../scene.ts";

/** The arguments that say where a tool acts, in lower case and without separators. */
const KEYS: Partial<Record<PlacePart, string>> = {
  context: "context kubecontext kubeconfigcontext connection connectionname connectionid",
  cluster: "cluster clustername clusterid",
  profile: "profile profilename awsprofile",
  account: "account accountid subscription subscriptionid org organization organizationid",
  project: "project projectid projectref projectname",
  region: "region regionname awsregion",
  environment: "environment environmentid environmentname",
  namespace: "namespace",
  host: "host hostname",
  database: "database db databasename dbname",
  repository: "owner repo repository",
  stack: "stack stackname app appname appid",
};

/** The scene at the place that a tool's arguments name. Prose under one of these keys is no name. */
export function atNamedPlace(scene: Scene, texts: (keys: string) => string[]): Scene {
  const parts = Object.entries(KEYS).flatMap(([part, keys]) => {
    const names = keys.split(" ").flatMap((key) => texts(key));
    const kept = names.filter((name) => name !== "" && !(part === "context" && /\s/.test(name)));
    return kept.length > 0 ? [[part, kept.map(withoutCredentials).join("/")]] : [];
  });
  return parts.length > 0 ? at(scene, Object.fromEntries(parts)) : scene;
}
