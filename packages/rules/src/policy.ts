import type { Settings } from "./schema/policy.ts";

export interface Policy {
  /** The SHA-256 of the settings, so comments and layout do not change it. */
  readonly hash: string;
  readonly settings: Settings;
}

export const defaultPolicy: Policy = {
  hash: "44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a",
  settings: {},
};
