// Reads the JSON form of a plan.
import { z } from "zod";
import { HIDDEN } from "#effects";
import type { ChangedItem, Effect } from "#protocol";
import { Masker } from "../../mask/masker.ts";
import { countOf } from "../../measure/report.ts";
import { diffOf, measuredEffect, sentenceOf } from "../report.ts";
import { type Found, Unpreviewable } from "../system.ts";

const changeSchema = z.looseObject({ actions: z.array(z.string()) });
const planSchema = z.object({
  resource_changes: z
    .array(
      z.object({
        address: z.string(),
        mode: z.string(),
        previous_address: z.string().optional(),
        change: changeSchema,
      }),
    )
    .default([]),
  variables: z.record(z.string(), z.object({ value: z.unknown().optional() })).default({}),
  configuration: z
    .object({ root_module: z.object({ variables: z.record(z.string(), z.looseObject({})).optional() }).optional() })
    .optional(),
});
type Plan = z.infer<typeof planSchema>;
type Resource = Plan["resource_changes"][number];

const ORDER = ["deleted", "replaced", "changed", "renamed", "created"] as const;
const VERBS = { deleted: "destroys", replaced: "replaces", changed: "changes", renamed: "moves", created: "creates" };
const SHORTEST_SECRET = 4;

const child = (value: unknown, key: string | number): unknown => (value as Record<string, unknown> | null)?.[key];
const isMarked = (marks: unknown, path: (string | number)[]): boolean => path.reduce(child, marks) === true;

function changeOf({ change: { actions, importing }, previous_address }: Resource): (typeof ORDER)[number] | undefined {
  if (actions.includes("delete")) return actions.includes("create") ? "replaced" : "deleted";
  if (actions.includes("create")) return "created";
  if (actions.includes("update") || actions.includes("forget") || importing) return "changed";
  return previous_address ? "renamed" : undefined;
}

/** The texts in `value` wherever `marks` says true. */
function markedTexts(value: unknown, marks: unknown): string[] {
  if (typeof value === "string") return marks === true && value.length >= SHORTEST_SECRET ? [value] : [];
  if (!marks || typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([key, inner]) => markedTexts(inner, marks === true || child(marks, key)));
}

/** A provider may repeat a sensitive value in an attribute that is not marked. */
function sensitiveIn({ resource_changes, variables, configuration }: Plan): string[] {
  return [
    ...resource_changes.flatMap(({ change }) => [
      ...markedTexts(change.before, change.before_sensitive),
      ...markedTexts(change.after, change.after_sensitive),
    ]),
    ...Object.entries(variables).flatMap(([name, { value }]) =>
      markedTexts(value, configuration?.root_module?.variables?.[name]?.sensitive),
    ),
  ];
}

/** Without its empty attributes, and with those that are yet to be known. */
function shown(value: unknown, unknown: unknown, masker: Masker): unknown {
  if (unknown === true) return "(known after apply)";
  if (typeof value === "string") return masker.hide(value);
  if (Array.isArray(value)) return value.map((inner, at) => shown(inner, child(unknown, at), masker));
  if (typeof value !== "object" || value === null) return value ?? undefined;
  const keys = Object.keys({ ...value, ...(unknown as object) });
  return Object.fromEntries(keys.map((key) => [key, shown(child(value, key), child(unknown, key), masker)]));
}

function itemOf(resource: Resource, masker: Masker): ChangedItem[] {
  const { address, previous_address: from, change: details } = resource;
  const { before, after, after_unknown, before_sensitive, after_sensitive, actions, importing } = details;
  const change = changeOf(resource);
  if (!change) return [];
  const isSecret = (path: (string | number)[]): boolean =>
    isMarked(before_sensitive, path) || isMarked(after_sensitive, path);
  const note = actions.includes("forget")
    ? "leaves the state, and is not destroyed"
    : importing
      ? "imported"
      : undefined;
  const diff = diffOf(shown(before, undefined, masker), shown(after, after_unknown, masker), isSecret);
  return [
    {
      path: address,
      type: "resource",
      change,
      from,
      note,
      diff,
      unrestorable: actions.includes("delete") || undefined,
    },
  ];
}

function parsed(json: string): Plan {
  try {
    return planSchema.parse(JSON.parse(json));
  } catch {
    throw new Unpreviewable("Its plan could not be read.");
  }
}

/** `state` is the start of the state, which a saved plan is good for only until the next write. */
export function foundIn(json: string, { state, stack }: Record<"state" | "stack", string>, predicted: Effect[]): Found {
  const plan = parsed(json);
  const masker = new Masker(
    sensitiveIn(plan).map((value) => ({ value, placeholder: HIDDEN })),
    "swap",
  );
  const resources = plan.resource_changes.filter((resource) => resource.mode === "managed" && changeOf(resource));
  const listed = resources.flatMap((resource) => itemOf(resource, masker));
  const items = ORDER.flatMap((kind) => listed.filter(({ change }) => change === kind));
  const count = (...kinds: string[]): number => items.filter(({ change }) => kinds.includes(change)).length;
  const clauses = ORDER.map((kind) => count(kind) > 0 && `${VERBS[kind]} ${countOf(count(kind), "resource")}`);
  const { folder: placed = "." } = predicted.find(({ place }) => place)?.place ?? {};
  return {
    consequence: `${sentenceOf(clauses, "Changes no resource")} in the workspace ${stack}${placed === "." ? "" : ` of ${placed}`}`,
    items,
    counts: { created: count("created"), changed: count("changed", "renamed"), deleted: count("deleted", "replaced") },
    effects: items.map(({ path, change, unrestorable }) =>
      measuredEffect(predicted, {
        kind: unrestorable ? "infra.delete" : "infra.write",
        target: path,
        why: `${VERBS[change as keyof typeof VERBS]} ${path}`,
        count: 1,
      }),
    ),
    // What it would set is in the saved plan, so only what it starts from can move.
    identity: {
      stack,
      state: state.match(/"(?:serial|lineage)": *[^,]+/g),
      changes: resources.map(({ address, change }) => [address, change.actions, change.before]),
    },
    undo: "never",
  };
}
