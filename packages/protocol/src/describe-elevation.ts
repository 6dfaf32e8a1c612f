import type { ElevationTerms } from "./elevation.ts";
import { describePlace } from "./place.ts";

/** Such as "the blocking rule freeze and the route production". */
export function describeLifted({ rules, routes, blocks }: ElevationTerms): string {
  return new Intl.ListFormat("en-GB").format([
    ...rules.map((rule) => `the ${blocks.includes(rule) ? "blocking " : ""}rule ${rule}`),
    ...routes.map((route) => `the route ${route}`),
  ]);
}

/** What is lifted, for whom and where. */
export function describeElevation(terms: ElevationTerms): string {
  return `${describeLifted(terms)} for ${terms.agent} in ${describePlace(terms.place)}`;
}
