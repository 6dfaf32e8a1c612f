import { z } from "zod";
import { personSchema } from "../identity.ts";
import { defineEvent } from "./define.ts";

const rotation = { by: z.string(), expiresAt: z.string().optional(), previousExpiresAt: z.string() };

export const identityEvents = [
  defineEvent("agent_added", "An agent was enrolled, by a person or on an issuer's word.", {
    by: z.string(),
    subject: z.string().optional(),
    expiresAt: z.string().optional(),
    workspace: z.string().optional(),
    actsFor: z.string().optional(),
  }),
  defineEvent("agent_revoked", "An operator revoked an agent's credentials.", { by: z.string() }),
  defineEvent("agent_rotated", "An operator replaced an agent's credentials.", rotation),
  defineEvent("agent_expired", "An agent whose credentials had run out was removed.", { expiredAt: z.string() }),
  defineEvent("person_added", "An operator registered a person.", {
    by: z.string(),
    ...personSchema.shape,
    expiresAt: z.string().optional(),
  }),
  defineEvent("person_rotated", "An operator replaced a person's token.", { name: z.string(), ...rotation }),
  defineEvent("person_changed", "An operator changed a person.", { by: z.string(), ...personSchema.shape }),
  defineEvent("person_revoked", "A person's rights were revoked, or ran out.", { by: z.string(), name: z.string() }),
  defineEvent("access_refused", "The gateway refused a caller.", {
    route: z.string(),
    address: z.string(),
    message: z.string(),
    person: z.string().optional(),
  }),
] as const;
