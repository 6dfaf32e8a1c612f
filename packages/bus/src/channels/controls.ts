import type { Bucket } from "../channel.ts";

export interface PolicySource {
  text: string;
  /** The file that it came from. Absent for the default policy. */
  path?: string;
}

export const ACTIVE_POLICY = "active";

export const policyBucket: Bucket<PolicySource> = {
  kind: "bucket",
  name: "policy",
  writers: ["policy"],
  readers: ["classifier", "approvals", "executor", "audit", "chat", "gateway"],
};
