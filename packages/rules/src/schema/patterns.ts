import { z } from "zod";
import { EFFECT_KINDS, NOT_ONE_COMMAND, ONE_COMMAND, PLACE_PARTS } from "#protocol";
import { DOMAINS } from "../match/kinds.ts";
import type { PlacePattern } from "../match/place-pattern.ts";
import { choiceField, listField, sectionField, textField } from "./fields.ts";

const MOST_ALTERNATIVES = 256;

export const kindField = choiceField([...EFFECT_KINDS, ...DOMAINS.map((domain) => `${domain}.*`), "*"]);

function refusing(field: z.ZodType<string>, pattern: RegExp, advice: string): z.ZodType<string> {
  return field.refine((text) => !pattern.test(text), advice);
}

// Syntax that other globs have would match nothing here, and so switch a guard off in silence.
const plainGlob = refusing(textField, /^!|[!@+]\(|\\|\[/, "a pattern may use * and ?, but not !, \\, [ ] or ( )");

function alternatives(glob: string): number {
  return glob.split("{").reduce((product, part) => product * part.split(",").length, 1);
}

export const targetField = refusing(plainGlob, /(^|\/)\.\.(\/|$)/, "write the path without ..")
  .refine((glob) => glob.split("{").length === glob.split("}").length, "a { has no }")
  .refine((glob) => alternatives(glob) <= MOST_ALTERNATIVES, "has too many {a,b} alternatives: use a list of patterns");

export const namePatternField = refusing(plainGlob, /[{},]/, "write several names as a list: [a, b]");

export const programField = refusing(
  namePatternField,
  /[\s/]/,
  "use a program's name alone, such as git; a rule can match what it does",
);

export const commandField = refusing(namePatternField, NOT_ONE_COMMAND, ONE_COMMAND);

export const hostField = refusing(
  namePatternField,
  /[\s/@]|^[^:]*:\d+$|^\./,
  "use a host name alone, such as api.example.com or *.example.com",
);

const names = listField(namePatternField).refine((items) => items.length > 0, "name a value, or remove the key");
const namedParts = sectionField(Object.fromEntries(PLACE_PARTS.map((part) => [part, names.optional()]))).refine(
  (parts) => Object.keys(parts).length > 0,
  "name a part, such as {namespace: payments}",
);

export const placeField: z.ZodType<PlacePattern> = z
  .union([names, namedParts], `use a pattern, or a block of patterns under ${PLACE_PARTS.join(", ")}`)
  .describe("Where a remote effect lands: patterns for any part, or for named parts such as context and namespace.");
