import { z } from "zod";
import { idSchema, nameSchema, timeSchema } from "./names.ts";
import { AT_RUN_TIME, PLACE_PARTS, UNSEEN } from "./place.ts";

const LONGEST_ELEVATION_SECONDS = 3600;
const NO_PLACE = `name the place, such as context=prod; its parts are ${PLACE_PARTS.join(", ")}`;
const NO_REASON = "give a reason, which approvers and the record will show";

const names = z.array(z.string().min(1).max(128)).max(20);

const isOneName = (name: string): boolean =>
  !/[*?,]| or /.test(name) && !name.includes(AT_RUN_TIME) && name.toLowerCase() !== UNSEEN;
const placeName = z
  .string()
  .trim()
  .min(1, "must not be empty")
  .max(200)
  .refine(isOneName, "name one place exactly, with no pattern or list");

const askedFields = {
  agent: nameSchema,
  rules: names.default([]).describe("Rules to lift, by the names that a decision's reasons give."),
  routes: names.default([]).describe("Routes whose people are not asked. `default` is for what matches none."),
  place: z
    .partialRecord(z.enum(PLACE_PARTS), placeName, NO_PLACE)
    .refine((place) => Object.keys(place).length > 0, NO_PLACE),
  seconds: z
    .int("say how long it lasts, in whole seconds")
    .min(1)
    .max(LONGEST_ELEVATION_SECONDS, "an elevation lasts an hour at most")
    .describe("Counted from the approval."),
  reason: z.string().trim().min(1, NO_REASON).max(500),
};

export const elevationRequestSchema = z
  .strictObject(askedFields)
  .refine(({ rules, routes }) => rules.length + routes.length > 0, "name at least one rule or route to lift");
export type ElevationRequest = z.infer<typeof elevationRequestSchema>;

/** What approvers are asked for. */
export const elevationTermsSchema = z.object({
  ...askedFields,
  blocks: names.describe("Those of `rules` that block."),
  by: z.string().describe("Who asked."),
});
export type ElevationTerms = z.infer<typeof elevationTermsSchema>;

export const elevationEndSchema = z.object({
  at: timeSchema,
  by: z.string().optional().describe("Who ended it early."),
  why: z.string(),
});
export type ElevationEnd = z.infer<typeof elevationEndSchema>;

/** An elevation that was approved. */
export const elevationSchema = elevationTermsSchema.extend({
  id: idSchema.describe("That of its request."),
  approvers: z.array(z.string()),
  since: timeSchema,
  until: timeSchema,
  ended: elevationEndSchema.optional().describe("Absent while it is in force."),
});
export type Elevation = z.infer<typeof elevationSchema>;
