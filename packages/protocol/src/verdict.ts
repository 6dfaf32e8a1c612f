/** From most lenient to strictest. */
export const VERDICTS = ["allow", "ask", "block"] as const;
export type Verdict = (typeof VERDICTS)[number];

export function stricter(first: Verdict, second: Verdict): Verdict {
  return VERDICTS.indexOf(second) > VERDICTS.indexOf(first) ? second : first;
}
