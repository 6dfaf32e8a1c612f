import { z } from "zod";
import { nameSchema, timeSchema } from "./names.ts";

/** The roles that may sign in and read. */
export const ROLES = ["approver", "operator", "analyst"] as const;
export type Role = (typeof ROLES)[number];

/** An enroller only adds agents, and sees nothing. */
export const PERSON_ROLES = [...ROLES, "enroller"] as const;
export type PersonRole = (typeof PERSON_ROLES)[number];

const LONGEST_SECONDS = 3650 * 86_400;
const seconds = z.int("use a whole number of seconds").max(LONGEST_SECONDS, "use ten years or less");
const ttlSeconds = seconds.min(1, "use 1 or more").optional();

export const newAgentSchema = z.strictObject({
  name: nameSchema,
  workspace: z.string().startsWith("/", "must be an absolute path").optional(),
  actsFor: nameSchema.optional().describe("The person for whom it acts, whatever its proposals say."),
  ttlSeconds: ttlSeconds.describe("How long its credentials last. Default: for ever, or an hour from an enroller."),
});
export type NewAgent = z.infer<typeof newAgentSchema>;

export const agentCredentialsSchema = z.object({
  name: z.string(),
  token: z.string().describe("The bearer token for HTTP. It is shown once."),
  creds: z.string().optional().describe("The text of a NATS .creds file, where Holdpoint can mint one."),
  natsUrl: z.string(),
  httpUrl: z.string(),
  expiresAt: timeSchema.optional(),
});
export type AgentCredentials = z.infer<typeof agentCredentialsSchema>;

export const exchangeSchema = z.strictObject({
  token: z.string().trim().min(1, "must not be empty").max(16_384).describe("An OIDC token from a trusted issuer."),
});

export const exchangedSchema = agentCredentialsSchema.extend({
  expiresAt: timeSchema,
  expiresInSeconds: z.number().describe("The same by the server's clock, for a caller whose own differs."),
});
export type Exchanged = z.infer<typeof exchangedSchema>;

export const rotationSchema = z.strictObject({
  overlapSeconds: seconds.min(0).default(3600).describe("How long the old credentials go on working."),
  ttlSeconds: ttlSeconds.describe("How long the new ones last. Default: as long as the old ones did."),
});
export type Rotation = z.infer<typeof rotationSchema>;

export const rotatedSchema = z.object({
  name: z.string(),
  token: z.string(),
  expiresAt: timeSchema.optional(),
  previousExpiresAt: timeSchema,
});
export type Rotated = z.infer<typeof rotatedSchema>;

export const enrolledAgentSchema = z.object({
  name: z.string(),
  state: z.enum(["active", "expired", "revoked"]),
  groups: z.array(z.string()),
  workspace: z.string().optional(),
  actsFor: z.string().optional(),
  issuer: z.string().optional().describe("The issuer that vouches for it."),
  addedBy: z.string().optional(),
  expiresAt: timeSchema.optional(),
  previousExpiresAt: timeSchema.optional().describe("Until when the credentials that a rotation replaced work."),
  lastUsedAt: timeSchema
    .nullable()
    .optional()
    .describe(
      "Its last proposal, by the audit record. Null where there is none, and absent where the record is out of reach.",
    ),
});
export type EnrolledAgent = z.infer<typeof enrolledAgentSchema>;

export const CHAT_PLATFORMS = ["slack", "telegram", "whatsapp"] as const;
export type ChatPlatform = (typeof CHAT_PLATFORMS)[number];

const outsideId = z.string().trim().min(1, "must not be empty").max(256);

/** One human being, with each name by which Holdpoint may meet them. */
export const personSchema = z.strictObject({
  name: nameSchema,
  roles: z.array(z.enum(PERSON_ROLES)),
  enrols: z
    .array(z.string().regex(/^[\w*?-]{1,64}$/, "use a name or a pattern, such as ci-*"))
    .max(100)
    .optional()
    .describe("The names under which an enroller may add agents."),
  groups: z.array(nameSchema).max(100).optional(),
  oidcSubject: outsideId.optional(),
  chat: z.partialRecord(z.enum(CHAT_PLATFORMS), outsideId).optional().describe("Their user id on each platform."),
});
export type PersonProfile = z.infer<typeof personSchema>;

export const newPersonSchema = personSchema.extend({
  ttlSeconds: ttlSeconds.describe("How long their token and rights last. Default: for ever."),
});
export type NewPerson = z.infer<typeof newPersonSchema>;

export const addedPersonSchema = personSchema.extend({ token: z.string(), expiresAt: timeSchema.optional() });
export type AddedPerson = z.infer<typeof addedPersonSchema>;

export const listedPersonSchema = z.object({
  ...personSchema.shape,
  revoked: z.boolean().describe("Also true once they have expired."),
  expiresAt: timeSchema.optional(),
});
export type ListedPerson = z.infer<typeof listedPersonSchema>;

export const personChangeSchema = personSchema.omit({ name: true }).partial();
export type PersonChange = z.infer<typeof personChangeSchema>;
