import { z } from "zod";
import { defineEvent } from "./define.ts";

export const executionEvents = [
  defineEvent("started", "An executor began the action.", { run: z.string() }),
  defineEvent("finished", "The action ended in the executor.", { exitCode: z.int(), outputHash: z.string() }),
] as const;
