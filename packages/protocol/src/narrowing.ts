import { z } from "zod";

/** The fields with which a proposal narrows what the operator allows. None can widen it. */
export const narrowingFields = {
  approval_required: z.boolean().optional(),
};
