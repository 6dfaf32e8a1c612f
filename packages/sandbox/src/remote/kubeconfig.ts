// A kubeconfig as a sandbox gets it: the tokens and client certificates stay with the gate.
import { readFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { parse, stringify } from "yaml";
import { z } from "zod";
import { addressOf, keyOf } from "../gate/addresses.ts";
import { type Brokered, newPlaceholder, type ServerTrust } from "../gate/broker.ts";
import { textOf } from "../gate/machine.ts";
import { ALL_AUTHORITIES } from "../gate/trust.ts";

const fields = z.record(z.string(), z.unknown());
const configSchema = z.looseObject({
  clusters: z.array(z.object({ name: z.string(), cluster: z.looseObject({ server: z.string() }) })),
  contexts: z.array(z.looseObject({ context: fields })).nullish(),
  users: z.array(z.object({ name: z.string(), user: fields.nullish() })).nullish(),
});

export interface Kubeconfig {
  text: string;
  brokered: Brokered[];
  servers: Record<string, ServerTrust>;
}

function read(path: string): z.infer<typeof configSchema> | undefined {
  try {
    return configSchema.parse(parse(readFileSync(path, "utf8")));
  } catch {
    // It is some other kind of credential file, or a folder.
    return undefined;
  }
}

/** Nothing, for any other file. Users that sign in through a plugin are left out unless `keepsPlugins`. */
export function brokerKubeconfig(name: string, path: string, keepsPlugins: boolean): Kubeconfig | undefined {
  const config = read(path);
  if (!config) return undefined;
  const inFile = (named: unknown): string => (typeof named === "string" ? textOf(resolve(dirname(path), named)) : "");
  const pem = (entry: Record<string, unknown>, key: string): string =>
    Buffer.from(String(entry[`${key}-data`] ?? ""), "base64").toString() || inFile(entry[key]);
  const servers: Kubeconfig["servers"] = {};
  const clusters = config.clusters.map(({ name, cluster }) => {
    const [address, servername] = [addressOf(cluster.server), cluster["tls-server-name"] as string | undefined];
    const rejectUnauthorized = cluster["insecure-skip-tls-verify"] !== true;
    if (address)
      servers[keyOf(address)] = {
        ca: pem(cluster, "certificate-authority") || undefined,
        servername,
        rejectUnauthorized,
      };
    return {
      name,
      cluster: { server: cluster.server, "proxy-url": cluster["proxy-url"], "certificate-authority": ALL_AUTHORITIES },
    };
  });
  const brokered: Brokered[] = [];
  const users = (config.users ?? []).map(({ name: userName, user: given }) => {
    const user = given ?? {};
    const [cert, key] = [pem(user, "client-certificate"), pem(user, "client-key")];
    const value = cert && key ? { cert, key } : String(user.token ?? inFile(user.tokenFile)).trim();
    if (!value) return { name: userName, user: keepsPlugins ? user : {} };
    const used = (config.contexts ?? []).flatMap(({ context }) => (context.user === userName ? [context.cluster] : []));
    const hosts = config.clusters.flatMap(
      (each) => (used.includes(each.name) && URL.parse(each.cluster.server)?.host) || [],
    );
    const placeholder = newPlaceholder();
    brokered.push({ name, placeholder, hosts, value });
    // Whom it acts as is no secret, and may be a narrower role.
    const actsAs = Object.entries(user).filter(([field]) => /^as(?:-|$)/.test(field));
    return { name: userName, user: { ...Object.fromEntries(actsAs), token: placeholder } };
  });
  return { text: stringify({ ...config, clusters, users }), brokered, servers };
}
