import { z } from "zod";
import { personSchema } from "../identity.ts";
import { defineEvent } from "./define.ts";

export const identityEvents = [
  defineEvent("agent_added", "An operator registered an agent.", {
    by: z.string(),
    workspace: z.string().optional(),
    actsFor: z.string().optional(),
  }),
  defineEvent("agent_revoked", "An operator revoked an agent's credentials.", { by: z.string() }),
  defineEvent("person_added", "An operator registered a person.", { by: z.string(), ...personSchema.shape }),
  defineEvent("person_changed", "An operator changed a person.", { by: z.string(), ...personSchema.shape }),
  defineEvent("person_revoked", "An operator revoked a person's rights.", { by: z.string(), name: z.string() }),
  defineEvent("access_refused", "The gateway refused a caller.", {
    route: z.string(),
    address: z.string(),
    message: z.string(),
    person: z.string().optional(),
  }),
] as const;
