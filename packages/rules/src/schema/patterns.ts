import type { z } from "zod";
import { EFFECT_KINDS } from "#protocol";
import { DOMAINS } from "../match/kinds.ts";
import { choiceField, textField } from "./fields.ts";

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

export const hostField = refusing(
  namePatternField,
  /[\s/@]|^[^:]*:\d+$|^\./,
  "use a host name alone, such as api.example.com or *.example.com",
);
