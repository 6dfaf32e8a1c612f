import type { RequestSummary } from "#protocol";
import { describeEffect } from "#protocol/place";
import { sentence } from "../ui/text.tsx";

/**
 * What the request leads with. A rehearsal measures files alone, so its count leads only where files are what the
 * question is about.
 */
export function consequenceOf({ risky: [worst], impact, reasons }: RequestSummary): string {
  const isAboutFiles = !worst || /^(filesystem\.(write|delete)|shell\.(run|opaque)|git\.discard)$/.test(worst.kind);
  return sentence(
    (isAboutFiles && impact) || (worst && describeEffect(worst)) || reasons[0]?.message || "needs approval",
  );
}
