import { z } from "zod";
import { ERROR_STATUS, type ErrorCode } from "./errors.ts";

export const errorCodeSchema = z.enum(Object.keys(ERROR_STATUS) as ErrorCode[]);

export const errorReplySchema = z.object({ error: z.object({ code: errorCodeSchema, message: z.string() }) });
