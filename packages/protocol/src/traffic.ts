import { z } from "zod";

const name = z.string().max(256);

/** What the gate knows of a request that it has caught, beyond its method and URL. */
export const trafficSchema = z.strictObject({
  command: z.string().max(400).describe("The command whose code sent it."),
  run: z.enum(["hook", "executor", "rehearsal", "preview"]),
  expected: z
    .enum(["named", "everyday"])
    .optional()
    .describe("The allowed command names this request, or it fetches from a configured registry or remote."),
  knownHost: z.boolean().optional().describe("A client in the allowed command talks to this host."),
  secrets: z.array(name).max(20).optional().describe("The names of the known secrets whose values it carries."),
  credentials: z.array(name).max(20).optional().describe("The names of the secrets that the gate would add to it."),
  pushes: z
    .array(z.strictObject({ ref: name, deletes: z.boolean() }))
    .max(100)
    .optional()
    .describe("What a git push would update."),
  barred: name.optional().describe("Why its address is never reached."),
});
export type Traffic = z.infer<typeof trafficSchema>;
