// The effects of a request that the gate has caught on its way out of a sandbox.
import { type ActionOf, type Effect, type Traffic, UNSEEN } from "#protocol";
import { type Details, effect } from "../effect.ts";
import { isThisMachine } from "../hosts.ts";
import { type Scene, withMarkers } from "../scene.ts";
import { matchesWildcard } from "../text.ts";

const SERVICES: Record<string, string> = {
  22: "SSH",
  25: "mail",
  587: "mail",
  1433: "SQL Server",
  3306: "MySQL",
  5432: "PostgreSQL",
  5672: "AMQP",
  6379: "Redis",
  9092: "Kafka",
  27017: "MongoDB",
};

/** Whether the push is forced does not show in the request. */
function pushEffect(
  scene: Scene,
  { ref, deletes }: { ref: string; deletes: boolean },
  to: string,
  details: Details,
): Effect {
  const branch = ref.replace(/^refs\/heads\//, "");
  const isProtected =
    ref === UNSEEN || scene.settings.protectedBranches.some((pattern) => matchesWildcard(pattern, branch));
  const traits: Effect["traits"] = isProtected ? ["protected-branch"] : [];
  const why = deletes
    ? `deletes ${branch} from ${to}`
    : `pushes to ${ref === UNSEEN ? "branches that could not be read" : branch} at ${to}, perhaps by force`;
  return effect(scene, deletes ? "git.rewrite" : "git.push", branch, why, { ...details, traits, risk: "dangerous" });
}

/** `asRequest` gives the effects that it would have as an agent's own request. */
export function trafficEffects(
  { method, url: address }: ActionOf<"http">,
  { expected, knownHost, secrets = [], pushes }: Traffic,
  outer: Scene,
  asRequest: () => Effect[],
): Effect[] {
  const url = new URL(address);
  const host = url.hostname;
  const scene = withMarkers(outer, [host]);
  const isLocal = isThisMachine(host);
  const details = { host, scope: "remote", traits: isLocal ? ["loopback"] : [] } satisfies Details;
  const effects: Effect[] = [];
  if (url.protocol === "tcp:") {
    const service = SERVICES[url.port] ? ` (${SERVICES[url.port]})` : "";
    const why = `opens a connection to ${url.host}${service}, whose content cannot be read`;
    effects.push(effect(scene, "shell.network", url.host, why, { ...details, risk: expected ? "safe" : "dangerous" }));
  } else if (expected === "everyday") {
    const target = url.origin + url.pathname;
    effects.push(effect(scene, "api.read", target, `sends ${method} to ${target}`, details));
  } else {
    if (!expected && !knownHost && !isLocal)
      effects.push(effect(scene, "shell.network", url.host, "connects from code that was not read", details));
    const repository = url.origin + url.pathname.replace(/\/git-receive-pack$/, "");
    const own = pushes?.length ? pushes.map((push) => pushEffect(scene, push, repository, details)) : asRequest();
    // The gate knows what is sent, so nothing is guessed from the look of an address. The command has had its own verdict.
    effects.push(...own.filter(({ kind }) => kind !== "secret.send" && !(expected && kind === "secret.read")));
  }
  for (const name of secrets)
    effects.push(effect(scene, "secret.send", url.host, `sends the value of ${name} to ${url.host}`, details));
  return effects.map((made) => ({ ...made, traits: [...(made.traits ?? []), "gated"] }));
}
