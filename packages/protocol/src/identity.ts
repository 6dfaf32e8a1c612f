import { z } from "zod";
import { nameSchema } from "./names.ts";

export const ROLES = ["approver", "operator", "analyst"] as const;
export type Role = (typeof ROLES)[number];

export const newAgentSchema = z.strictObject({
  name: nameSchema,
  workspace: z.string().startsWith("/", "must be an absolute path").optional(),
  actsFor: nameSchema.optional().describe("The person for whom it acts, whatever its proposals say."),
});
export type NewAgent = z.infer<typeof newAgentSchema>;

export const agentCredentialsSchema = z.object({
  name: z.string(),
  token: z.string().describe("The bearer token for HTTP. It is shown once."),
  creds: z.string().optional().describe("The text of a NATS .creds file, where Holdpoint can mint one."),
  natsUrl: z.string(),
});
export type AgentCredentials = z.infer<typeof agentCredentialsSchema>;

export const CHAT_PLATFORMS = ["slack", "telegram", "whatsapp"] as const;
export type ChatPlatform = (typeof CHAT_PLATFORMS)[number];

const outsideId = z.string().trim().min(1, "must not be empty").max(256);

/** One human being, with each name by which Holdpoint may meet them. */
export const personSchema = z.strictObject({
  name: nameSchema,
  roles: z.array(z.enum(ROLES)),
  groups: z.array(nameSchema).max(100).optional(),
  oidcSubject: outsideId.optional(),
  chat: z.partialRecord(z.enum(CHAT_PLATFORMS), outsideId).optional().describe("Their user id on each platform."),
});
export type PersonProfile = z.infer<typeof personSchema>;

export const listedPersonSchema = z.object({ ...personSchema.shape, revoked: z.boolean() });
export type ListedPerson = z.infer<typeof listedPersonSchema>;

export const personChangeSchema = personSchema.omit({ name: true }).partial();
export type PersonChange = z.infer<typeof personChangeSchema>;
