#!/usr/bin/env node
import { runCli } from "./cli.ts";

// A reader that leaves early, as `head` does, is no error.
process.stdout.on("error", (error: NodeJS.ErrnoException) => process.exit(error.code === "EPIPE" ? undefined : 1));

await runCli(process.argv.slice(2));
