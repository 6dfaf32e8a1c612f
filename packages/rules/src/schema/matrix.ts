import { z } from "zod";
import { EFFECT_KINDS, VERDICTS, type Verdict } from "#protocol";
import { DOMAINS } from "../match/kinds.ts";
import { choiceField, sectionField } from "./fields.ts";

export const verdictField = choiceField(VERDICTS);

type Verbs = Record<string, Verdict | undefined>;

/** The verbs of one domain. One verdict in their place stands for them all. */
function domainField(domain: string): z.ZodType<Verbs> {
  const verbs = EFFECT_KINDS.filter((kind) => kind.startsWith(`${domain}.`)).map((kind) =>
    kind.slice(domain.length + 1),
  );
  const forEachVerb = <Value>(value: Value): Record<string, Value> =>
    Object.fromEntries(verbs.map((verb) => [verb, value]));
  const verdict = domain === "guard" ? choiceField(["block"]) : verdictField;
  return z
    .preprocess(
      (value) => (typeof value === "string" ? forEachVerb(value) : value),
      sectionField(forEachVerb(verdict.optional())),
    )
    .meta({ shorthand: VERDICTS });
}

export const matrixSection = sectionField(
  Object.fromEntries(DOMAINS.map((domain) => [domain, domainField(domain).optional()])),
);
