// Works out where one run of a program acts: by its flags, then its variables, then its settings files.
import { type Effect, EVERY, isWithin, type Place, type PlacePart, UNSEEN } from "#protocol";
import { effect } from "../effect.ts";
import { resolvePath, rootOf } from "../files/paths.ts";
import { isThisMachine } from "../hosts.ts";
import type { Location, Scene } from "../scene.ts";
import { isKnown, isOneOf, UNKNOWN, wordsOf } from "../text.ts";
import { connectionPlace, repositoryOf, serverOf, withoutCredentials, withoutPort } from "./address.ts";
import { ANY_CLIENT, CLIENTS, type Client, SETS_VARIABLES } from "./clients.ts";
import { namespacesReached } from "./namespaces.ts";
import { gitFolder, remoteToLookUp, repositoryReached } from "./remotes.ts";
import { HOME, type Invocation, inherited, otherSettings, POINTS_AT_SERVER, PROXY, stated } from "./sources.ts";
import { eachPart, perhapsStill } from "./switches.ts";

let byProgram: Map<string, Client> | undefined;

function clientOf({ call, route }: Invocation): Client {
  byProgram ??= new Map(CLIENTS.flatMap((client) => [...wordsOf(client.programs)].map((name) => [name, client])));
  // By the spec's names too, since `kubectl.exe` and `psql-16` are their families.
  const family = (): string =>
    [...wordsOf(route.spec.program)].find((name) => call.program.toLowerCase().startsWith(name)) ?? "";
  return byProgram.get(call.program) ?? byProgram.get(family()) ?? ANY_CLIENT;
}

/** A value may give more than its own part, as a database's URL does. */
function partsGiven(part: PlacePart, value: string): Place {
  if (part === "database" || (part === "host" && /^(?!https?:)[\w+:]+:\/\/[^/]*\/./.test(value)))
    return connectionPlace(value);
  if (part === "repository") return { repository: repositoryOf(value) };
  return { [part]: part === "host" || (part === "cluster" && /[.:]/.test(value)) ? serverOf(value) : value };
}

function defined(place: Place): Place {
  return Object.fromEntries(Object.entries(place).filter(([, value]) => value));
}

/** The place that a client's sources give, when `read` finds their values. */
function placeFrom(client: Client, read: (sources: string | undefined) => string[]): Place {
  const place: Place = {};
  // The database comes after the host, since a connection string overrides the flags beside it.
  const parts = Object.keys(client.parts).sort((a, b) => Number(a === "database") - Number(b === "database"));
  for (const part of parts as PlacePart[]) {
    const values = read(client.parts[part]).filter(Boolean);
    if (values.length === 0) continue;
    if (part === "config") place.config = values.map(withoutCredentials).join(" ");
    // `--server` overrides the address of the cluster that `--cluster` names, in either order.
    else if (part === "cluster")
      place.cluster = [...new Set(values.map((value) => partsGiven(part, value).cluster))].join();
    else Object.assign(place, defined(partsGiven(part, values[0] ?? "")));
  }
  return place;
}

function settingsPlace(
  client: Client,
  invocation: Invocation,
  scene: Scene,
  given: Place,
  files: string,
): Place | undefined {
  if (!client.settings || scene.elsewhere !== undefined) return undefined;
  const folder = scene.cwds.length === 1 ? scene.cwds[0] : UNKNOWN;
  const key =
    client.settings === "git"
      ? `git#${gitFolder(invocation, scene) ?? folder}#${remoteToLookUp(invocation, scene)}`
      : `${client.settings}#${client.settings === "terraform" ? `${folder}#` : `${files}#${given.context ?? ""}`}`;
  if (!isKnown(key)) return undefined;
  scene.reading.requests?.places.add(key);
  return scene.facts.places?.[key];
}

/** Where the client acts when the command does not say. */
function usualPlace(client: Client, invocation: Invocation, scene: Scene, given: Place, files: string): Place {
  const { actsOn } = invocation.route.spec;
  const environment = placeFrom(client, (sources) => [inherited(scene, sources) ?? ""]);
  const settings = settingsPlace(client, invocation, scene, { ...environment, ...given }, files);
  const current = actsOn && scene.elsewhere === undefined && !files ? scene.facts[actsOn] : undefined;
  const seen = Object.entries(client.defaults ?? {}).map(([part, usual]): [string, string] => {
    const wasSeen = client.settings
      ? settings
      : scene.facts.variables && inherited(scene, client.parts[part as PlacePart]) === "";
    return [part, (wasSeen && usual) || UNSEEN];
  });
  const place: Place = { ...Object.fromEntries(seen), ...settings, ...environment };
  const part = actsOn === "kubeContext" ? "context" : "profile";
  if (current && !settings && (place[part] ?? UNSEEN) === UNSEEN) place[part] = current;
  return place;
}

/** What is left of the usual place after earlier parts of the action may have changed it. */
function afterChanges(
  usual: Place,
  client: Client,
  invocation: Invocation,
  scene: Scene,
  given: Place,
  outer?: Location,
): Place {
  const { reading, elsewhere } = scene;
  if (client.settings === "git")
    return { ...usual, repository: repositoryReached(invocation, scene, usual.repository) };
  const selected = reading.selected.get(client.settings ?? client.programs);
  const movesCluster = selected?.context !== undefined && given.context === undefined;
  if (reading.sourced || outer?.setsVariables || movesCluster)
    return { ...eachPart(usual, () => UNKNOWN), ...selected };
  const isRewritten = elsewhere === undefined && reading.rewritten.has(client.settings ?? "");
  return { ...(isRewritten ? eachPart(usual, perhapsStill) : usual), ...selected };
}

/** A forge's client goes wherever a repository's full name, or a whole URL, leads. */
function forgeNamed(client: Client, { call }: Invocation, { repository = "" }: Place): string | undefined {
  if (!client.followsUrls) return undefined;
  const [first = ""] = call.operands;
  if (/^https?:\/\//.test(first) && call.path[0] !== "search") return serverOf(first);
  return /^([^/]*[.:][^/]*)\/[^/]+\/./.exec(repository)?.[1];
}

/** An agent can write such a file, and so choose the server that it names. */
function isAgentsOwn(scene: Scene, path: string): boolean {
  return scene.reading.written.has(path) || rootOf(scene, path).scope !== "host";
}

function fromWorkspace({ workspace }: Scene, path: string): string {
  return isWithin(path, workspace) ? path.slice(workspace.length + 1) || "." : path;
}

/** The variables and files that may change where a program acts, as far as their meaning is not known. */
function configOf(invocation: Invocation, scene: Scene, own: string[], outer: Location | undefined): string[] {
  // The program has the variables of the one that started it, and knows better what they mean.
  const passedOn = outer?.config?.filter((entry) => !scene.variables.has(entry.split("=", 1)[0] ?? "")) ?? [];
  const wrapper = isOneOf(invocation.call.program, SETS_VARIABLES) ? [invocation.argv.slice(0, 4).join(" ")] : [];
  return [...new Set([...passedOn, ...wrapper, ...own])].filter(Boolean);
}

function redirectOf(
  client: Client,
  server: string | undefined,
  usual: Place,
  by: string | undefined,
): Location["redirect"] {
  if (by !== undefined) return { server: UNKNOWN, by };
  if (server === undefined || server === (usual.cluster ?? usual.host ?? usual.repository?.split("/")[0]))
    return undefined;
  return client.ownHosts && new RegExp(`^(?:${client.ownHosts})$`).test(withoutPort(server)) ? undefined : { server };
}

function locate(invocation: Invocation, scene: Scene, outer: Location | undefined): Location {
  const client = clientOf(invocation);
  const { call } = invocation;
  const given = placeFrom(client, (sources) => stated(invocation, scene, sources));
  const [list] = stated(invocation, scene, client.settingsFiles);
  const files = list ? list.split(":").flatMap((file) => (file ? [resolvePath(scene, file)] : [])) : [];
  const usual = usualPlace(client, invocation, scene, given, files.join(":"));
  const place = { ...afterChanges(usual, client, invocation, scene, given, outer), ...given };
  if (client.namesObjects)
    place.namespace = namespacesReached(call, scene, place.namespace, given.namespace !== undefined);
  if (client.everywhere && call.has(client.everywhere)) place.namespace = EVERY;
  const port = stated(invocation, scene, client.port)[0] ?? inherited(scene, client.port);
  if (port && withoutPort(place.host ?? "") === (place.host ?? "")) place.host = `${place.host ?? UNSEEN}:${port}`;
  if (client.inFolder && scene.cwds.some((cwd) => cwd !== scene.workspace))
    place.folder = scene.cwds.map((cwd) => fromWorkspace(scene, cwd)).join(" or ");
  const others = otherSettings(scene, [...Object.values(client.parts), client.settingsFiles].join(" "));
  const named = [...files.map((file) => fromWorkspace(scene, file)), ...others.map((pair) => pair.join("="))];
  const config = configOf(invocation, scene, [place.config ?? "", ...named], outer);
  const diverts = ([name]: [string, string]): boolean =>
    PROXY.test(name) || HOME.test(name) || (client === ANY_CLIENT && POINTS_AT_SERVER.test(name));
  const detour = others.find(diverts)?.[0] ?? files.find((file) => isAgentsOwn(scene, file));
  // The folder of a program that only starts this one, on the same machine, says nothing more.
  const around = scene.elsewhere === undefined ? { ...outer?.place, folder: undefined } : outer?.place;
  return {
    place: defined({ ...around, ...defined(place), config: config.join(" ") }),
    config,
    setsVariables: outer?.setsVariables || isOneOf(call.program, SETS_VARIABLES),
    redirect: redirectOf(client, given.cluster ?? given.host ?? forgeNamed(client, invocation, given), usual, detour),
  };
}

/** A call's location is worked out only when one of its effects needs it. `scene` is the one around the call. */
export function locator(invocation: () => Invocation, scene: Scene): Scene["locate"] {
  let last: { variables: Scene["variables"]; location: Location } | undefined;
  // `make deploy STAGE=live` sets variables after the call has begun.
  return ({ variables }) => {
    if (last?.variables !== variables) {
      const here = { ...invocation().call.scene, variables };
      last = { variables, location: locate(invocation(), here, scene.locate?.(scene)) };
    }
    return last.location;
  };
}

/** Notes a switch of context, workspace or project, which holds for the rest of the action if it succeeds. */
export function noteSelection(invocation: Invocation): void {
  const client = clientOf(invocation);
  if (!client.selects) return;
  const { path, operands, scene } = invocation.call;
  const part = client.selects[path.join(" ")] ?? client.selects[`${path.join(" ")} ${operands[0]}`];
  const name = part && (stated(invocation, scene, client.parts[part]?.replace(/ [A-Z].*/, ""))[0] ?? operands.at(-1));
  if (!part || !name) return;
  const key = client.settings ?? client.programs;
  scene.reading.selected.set(key, { ...scene.reading.selected.get(key), [part]: `${name} or ${UNKNOWN}` });
}

/** A client that is pointed at another server shows it the credentials that it holds for its own. */
export function credentialEffects(invocation: Invocation): Effect[] {
  const { scene, program } = invocation.call;
  const { credentials, signs } = clientOf(invocation);
  const redirect = credentials ? scene.locate?.(scene).redirect : undefined;
  if (!redirect) return [];
  const { server, by } = redirect;
  if (signs && isThisMachine(withoutPort(server))) return [];
  if (credentials !== true && (!inherited(scene, credentials) || isThisMachine(withoutPort(server)))) return [];
  const why = `has ${program} send its credentials to ${by === undefined ? server : `the server that ${by} names`}`;
  const safer = `Use the server that ${program} is set up for, or ask a person to set up this one.`;
  const there: Scene = { ...scene, locate: () => ({ place: { host: server }, redirect }) };
  return [effect(there, "secret.send", server, why, { safer })];
}
