import type { RequestSummary } from "#protocol";
import { describeEffect } from "#protocol/place";
import { sentence } from "../ui/text.tsx";

/**
 * What the request leads with. A remote preview always does, and a count of files only where files are what the
 * question is about.
 */
export function consequenceOf({ risky: [worst], impact, system, reasons }: RequestSummary): string {
  const isAboutFiles = !worst || /^(filesystem\.(write|delete)|shell\.(run|opaque)|git\.discard)$/.test(worst.kind);
  return sentence(
    ((system || isAboutFiles) && impact) || (worst && describeEffect(worst)) || reasons[0]?.message || "needs approval",
  );
}
