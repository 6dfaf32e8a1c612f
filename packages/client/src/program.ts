import { realpathSync } from "node:fs";

/** The command line that starts this Holdpoint, whatever a host's PATH holds. */
export function ownProgram(): string[] {
  return [process.execPath, realpathSync(process.argv[1] ?? "")];
}

/** What a person types to start it. */
export function programName(): string {
  return /holdpoint-client(?:\.js)?$/.test(process.argv[1] ?? "") ? "holdpoint-client" : "holdpoint";
}
