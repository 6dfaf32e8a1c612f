import { defaults } from "./defaults.ts";
import { onCall } from "./on-call.ts";
import { solo } from "./solo.ts";
import type { Starter } from "./starter.ts";
import { team } from "./team.ts";

export const STARTERS = new Map<string, Starter>(Object.entries({ solo, team, "on-call": onCall, defaults }));
