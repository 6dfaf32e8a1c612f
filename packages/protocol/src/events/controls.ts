import { z } from "zod";
import { defineEvent } from "./define.ts";

export const controlEvents = [
  defineEvent("policy_changed", "A different policy came into force.", { policyHash: z.string(), source: z.string() }),
] as const;
