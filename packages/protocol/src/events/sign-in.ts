import { z } from "zod";
import { ROLES } from "../identity.ts";
import { defineEvent } from "./define.ts";

export const signInEvents = [
  defineEvent("signed_in", "A person signed in to the console.", {
    person: z.string(),
    roles: z.array(z.enum(ROLES)),
    through: z.enum(["link", "oidc"]),
    address: z.string(),
  }),
] as const;
