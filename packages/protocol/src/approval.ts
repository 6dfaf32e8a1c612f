import { z } from "zod";
import { actionSchema } from "./action.ts";
import { contextSchema } from "./context.ts";
import { decisionSchema, rulingSchema } from "./decision.ts";
import { effectSchema } from "./effect.ts";
import { elevationTermsSchema } from "./elevation.ts";
import { revisionSchema, shownFileSchema } from "./instructions.ts";
import { timeSchema } from "./names.ts";
import { impactSchema } from "./preview.ts";
import { FINAL_STATES, PASSING_STATES } from "./states.ts";
import { UNDO_OUTLOOKS, type UndoOutlook } from "./undo-outlook.ts";

export const CHOICES = ["approve", "reject", "modify"] as const;
export type Choice = (typeof CHOICES)[number];

const LONGEST_GRANT_SECONDS = 86_400;

/** How far a standing grant reaches. It ends at whichever bound comes first. */
export const grantBoundsSchema = z
  .strictObject({
    seconds: z.number().min(1).max(LONGEST_GRANT_SECONDS, "a grant lasts a day at most").optional(),
    uses: z.int().min(1).max(1000).optional(),
    session: z.literal(true).optional().describe("Only for the agent session that made the request."),
    project: z.literal(true).optional().describe("For the agent in this workspace, with no time limit of its own."),
    wide: z.literal(true).optional().describe("For the whole host or program, where the effect has one."),
  })
  .refine(
    ({ wide: _wide, ...bounds }) => Object.values(bounds).some(Boolean),
    "give seconds, uses, session or project",
  );
export type GrantBounds = z.infer<typeof grantBoundsSchema>;

/** What a standing grant allows, as it is shown before saving. */
export const grantTermsSchema = z.object({
  agent: z.string(),
  session: z.string().optional(),
  workspace: z.string().optional(),
  environment: z.string().optional(),
  command: z.string().optional().describe("Only for what this command sends through the gate."),
  covers: z.array(
    effectSchema.extend({ width: z.enum(["host", "folder", "program"]).optional() }).pick({
      width: true,
      kind: true,
      target: true,
      scope: true,
      risk: true,
      traits: true,
      program: true,
      host: true,
      place: true,
      instructions: true,
      why: true,
    }),
  ),
  expiresAt: timeSchema.optional().describe("A day at most, unless it is for the project."),
  uses: z.int().optional().describe("How many actions it allows in all."),
});
export type GrantTerms = z.infer<typeof grantTermsSchema>;

export const standingGrantSchema = z.object({
  ...grantTermsSchema.shape,
  id: z.string(),
  by: z.string(),
  request: z.string().describe("The request with whose approval it was given."),
  used: z.int(),
});
export type StandingGrant = z.infer<typeof standingGrantSchema>;

export const ballotSchema = z
  .strictObject({
    choice: z.enum(CHOICES),
    note: z.string().max(2000).optional().describe("Passed on to the agent."),
    digest: z.string().optional().describe("The digest that the voter saw. Only a rejection counts if it has changed."),
    action: actionSchema.optional().describe("With modify: the action to take the place of the agent's."),
    confirm: z.string().max(1000).optional().describe("With approve: the request's `confirm`, typed by the voter."),
    grant: grantBoundsSchema.optional().describe("With approve: also allow the same effects for a while."),
    channel: z.enum(["api", "cli", "web"]).optional().describe("Recorded with the vote. Default: api."),
  })
  .refine(({ choice, action }) => (choice === "modify") === Boolean(action), "modify, and only modify, takes an action")
  .refine(({ choice, grant }) => choice === "approve" || !grant, "only approve takes a grant");
export type Ballot = z.infer<typeof ballotSchema>;

/** What a status says of its approval. */
export const approvalStatusSchema = z.object({
  deadline: timeSchema,
  joined: z.string().optional().describe("The earlier proposal of the same action, whose request this one shares."),
  edit: z
    .object({ by: z.string(), note: z.string().optional(), summary: z.string(), action: actionSchema.optional() })
    .optional()
    .describe("What an approver put in place of the agent's action. `action` is left out if long or holding a secret."),
});
export type ApprovalStatus = z.infer<typeof approvalStatusSchema>;

const castVoteSchema = z.object({
  voter: z.string(),
  choice: z.enum(CHOICES),
  channel: z.string(),
  time: timeSchema,
  note: z.string().optional(),
});

const countedVoteSchema = castVoteSchema.extend({
  lapsed: z
    .boolean()
    .optional()
    .describe("True once the action, its files, its place or its voter's right has changed."),
  revoked: z.boolean().optional().describe("Its voter has been revoked since."),
});

const uncountedVoteSchema = castVoteSchema.extend({
  why: z.string().optional().describe("Why it was refused. Without this, it is stored and waits to be counted."),
});

const routeProgressSchema = z.object({
  route: z.string(),
  quorum: z.int(),
  approvedBy: z.array(z.string()),
  tier: z.int().describe("How many times it has escalated."),
  users: z.array(z.string()).describe("Who may answer now, with `groups`. Both are empty where any approver may."),
  groups: z.array(z.string()),
});

/** A request as the inbox lists it: redacted, with a summary that may be shortened. */
export const requestSummarySchema = z.object({
  ...decisionSchema.shape,
  agent: z.string(),
  session: z.string().optional(),
  state: z.enum([...PASSING_STATES, ...FINAL_STATES]),
  execute: z.boolean(),
  summary: z.string(),
  risky: z.array(effectSchema).describe("The effects that caused the question, the riskiest first."),
  impact: z.string().optional().describe("What a rehearsal or a preview measured, in plain words."),
  system: impactSchema.shape.system.describe("The remote system in which that was measured, if not files."),
  unmeasured: z.string().optional().describe("Why it has no preview."),
  confirm: z.string().optional().describe("For a dangerous effect in production: the target that a voter must name."),
  production: z.boolean().describe("Whether it may reach production."),
  undo: z
    .enum(Object.keys(UNDO_OUTLOOKS) as UndoOutlook[])
    .optional()
    .describe("How much could be taken back."),
  digest: z
    .string()
    .describe("Covers the action, its context, its files and place, and any rehearsed changes. Send it with a vote."),
  createdAt: timeSchema,
  deadline: timeSchema,
  fallback: z.enum(["reject", "allow"]),
  needed: z.int().describe("How many more approvals it needs, at least."),
  routes: z.array(routeProgressSchema).describe("Each must reach its quorum."),
  votes: z.array(countedVoteSchema),
  editedBy: z.string().optional(),
  original: z.string().optional().describe("The summary of the agent's own action, once an edit has replaced it."),
  revised: revisionSchema.optional(),
  elevates: elevationTermsSchema
    .optional()
    .describe("Where a person asks for an elevation, and no agent for an action."),
  group: z.string().describe("The same for like requests of one agent."),
  link: z.string().describe("Its page, as a path on the gateway."),
});
export type RequestSummary = z.infer<typeof requestSummarySchema>;

/** A request as it stands for the person who asks for it. */
export const listedRequestSchema = requestSummarySchema.extend({
  uncounted: z.array(uncountedVoteSchema),
  agentRevoked: z.boolean().optional(),
  bars: z
    .object({ read: z.string().optional(), answer: z.string().optional(), approve: z.string().optional() })
    .describe("Why the caller cannot read it in full, answer it at all, or approve it."),
});
export type ListedRequest = z.infer<typeof listedRequestSchema>;

/** A request with its whole action. */
export const requestDetailSchema = z.object({
  ...requestSummarySchema.shape,
  action: actionSchema,
  context: contextSchema,
  files: z.array(shownFileSchema).describe("What it takes instructions from, with secrets masked."),
  reason: z.string().optional(),
  onBehalfOf: z.string().optional(),
});
export type RequestDetail = z.infer<typeof requestDetailSchema>;

export const openedRequestSchema = requestDetailSchema.extend(listedRequestSchema.shape);
export type OpenedRequest = z.infer<typeof openedRequestSchema>;

/** How an edited action would be decided, before any rehearsal. */
export const editPreviewSchema = z.object({ ...rulingSchema.shape, summary: z.string() });
export type EditPreview = z.infer<typeof editPreviewSchema>;
