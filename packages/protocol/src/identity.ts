import { z } from "zod";
import { nameSchema } from "./names.ts";

export const ROLES = ["approver", "operator", "analyst"] as const;
export type Role = (typeof ROLES)[number];

export const newAgentSchema = z.strictObject({
  name: nameSchema,
  workspace: z.string().startsWith("/", "must be an absolute path").optional(),
});
export type NewAgent = z.infer<typeof newAgentSchema>;

export const agentCredentialsSchema = z.object({
  name: z.string(),
  token: z.string().describe("The bearer token for HTTP. It is shown once."),
  creds: z.string().optional().describe("The text of a NATS .creds file, where Holdpoint can mint one."),
  natsUrl: z.string(),
});
export type AgentCredentials = z.infer<typeof agentCredentialsSchema>;
