/** The parts that say where a remote effect lands, outermost first. */
export const PLACE_PARTS = [
  "context", // A kube or Docker context, or a named connection.
  "cluster", // The address that a kube context leads to.
  "profile",
  "account",
  "project",
  "region",
  "environment",
  "namespace",
  "machine", // The machine or container in which the command runs.
  "host",
  "database",
  "repository",
  "stack", // A stack, an app or a Terraform workspace.
  "folder", // For programs that take their settings from the folder that they run in.
  "config", // Settings files and variables that the command names, which may lead anywhere.
] as const;
export type PlacePart = (typeof PLACE_PARTS)[number];
export type Place = Partial<Record<PlacePart, string>>;

/** A part that the command leaves to the client's own settings, which were not seen. */
export const UNSEEN = "unknown";
/** Stands for text that is only known at run time. */
export const AT_RUN_TIME = "…";
/** The namespace of an object that belongs to the whole cluster. */
export const NO_NAMESPACE = "(none)";
/** A part that takes in every name, as `kubectl -A` does. */
export const EVERY = "*";

/** The parts that a place has, outermost first. */
export function partsOf(place: Place = {}): [PlacePart, string][] {
  return PLACE_PARTS.filter((part) => place[part] !== undefined).map((part) => [part, place[part] ?? ""]);
}

/** Such as "context staging, namespace dev". */
export function describePlace(place: Place | undefined): string {
  if (!place) return "";
  if (isSamePlace(place, { host: UNSEEN })) return "place unknown";
  return partsOf(place)
    .map(([part, name]) => `${part} ${describeName(name)}`)
    .join(", ");
}

function describeName(name: string): string {
  if (name === EVERY) return "(all)";
  const [first, ...earlier] = name.split(" or ");
  if (first !== AT_RUN_TIME) return name;
  return `only known at run time${earlier.length > 0 ? ` (was ${earlier.join(" or ")})` : ""}`;
}

/** What an effect does and where, as one clause. */
export function describeEffect({ why, place }: { why: string; place?: Place }): string {
  return place ? `${why} (${describePlace(place)})` : why;
}

export function isSamePlace(first: Place | undefined, second: Place | undefined): boolean {
  return PLACE_PARTS.every((part) => first?.[part] === second?.[part]);
}
