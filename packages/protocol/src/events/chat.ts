import { z } from "zod";
import { CHAT_PLATFORMS } from "../identity.ts";
import { defineEvent } from "./define.ts";

const platform = z.enum(CHAT_PLATFORMS);

export const chatEvents = [
  defineEvent("chat_refused", "A chat webhook failed verification, or a user was not allowed.", {
    platform,
    why: z.string(),
    user: z.string().optional(),
    address: z.string().optional(),
  }),
  defineEvent("chat_handed_over", "An allowed request from chat was handed to its agent.", {
    platform,
    user: z.string(),
  }),
  defineEvent("chat_undelivered", "A chat platform or the outgoing webhook refused a message for good.", {
    destination: z.string(),
    why: z.string(),
  }),
] as const;
