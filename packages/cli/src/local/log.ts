import { appendFileSync, mkdirSync, openSync } from "node:fs";
import { join } from "node:path";
import { type DestinationStream, type Logger, multistream, pino, stdSerializers, stdTimeFunctions } from "pino";
import { z } from "zod";
import { type Environment, readSettings } from "#bus";
import { redact } from "#effects";
import { errorColours, inline } from "../output.ts";

const settingsSchema = z.object({ HOLDPOINT_LOG_LEVEL: z.enum(["debug", "info", "warn", "error"]).default("info") });

/** Errors can quote what they failed on, so only their redacted text is kept. */
function serializeError(error: Error): object {
  const { type, message, stack } = stdSerializers.err(error) ?? {};
  return { type, message: redact(message ?? String(error)), stack: stack && redact(stack) };
}

/** Drops the lines that find no room, since a logger that throws breaks the very code that handles a failure. */
function logFile(stateDir: string): DestinationStream {
  mkdirSync(join(stateDir, "logs"), { recursive: true, mode: 0o700 });
  const file = openSync(join(stateDir, "logs", "holdpoint.log"), "a", 0o600);
  return {
    write(line: string): void {
      try {
        appendFileSync(file, line);
      } catch {
        // Warnings still reach the terminal.
      }
    },
  };
}

/** JSON lines. With a `stateDir` they go to a file there, and only warnings reach the terminal. */
export function createLog(env: Environment, stateDir?: string): Logger {
  const level = readSettings(settingsSchema, env).HOLDPOINT_LOG_LEVEL;
  const options = { level, timestamp: stdTimeFunctions.isoTime, serializers: { err: serializeError } };
  if (!stateDir) return pino(options, process.stderr);
  const terminal = {
    write(line: string): void {
      const { msg, err } = JSON.parse(line);
      console.error(`${errorColours.yellow("warning:")} ${inline(`${msg}${err?.message ? ` (${err.message})` : ""}`)}`);
    },
  };
  return pino(
    options,
    multistream([
      { level, stream: logFile(stateDir) },
      { level: "warn", stream: terminal },
    ]),
  );
}
