/** A policy to start from, with its cases. */
export interface Starter {
  /** Whom it is for. */
  summary: string;
  policy: string;
  cases: string;
  /** The commands that put it to use, given the policy's file as a shell word. */
  steps(file: string): string[];
}
