import { readFile } from "node:fs/promises";
import type { Command } from "commander";
import { checkPolicySize } from "#bus";
import { HoldpointError, messageOf } from "#protocol";
import { InvalidFileError, type Policy, parsePolicy } from "#rules";
import { colours, EXIT, inline, print, printJson, wantsJson } from "../../output.ts";

export function readText(file: string): Promise<string> {
  return readFile(file, "utf8").catch((error: unknown) => {
    throw new HoldpointError("invalid_request", `Cannot read ${file}: ${messageOf(error)}. Check its path.`);
  });
}

export async function readPolicy(file: string): Promise<Policy> {
  const text = await readText(file);
  checkPolicySize({ text, path: file });
  return parsePolicy(text, file);
}

export async function validatePolicy(file: string, command: Command): Promise<void> {
  try {
    const { hash } = await readPolicy(file);
    print(command, { valid: true, file, hash }, () => `${colours.green("Valid")} ${inline(file)} (hash ${hash})`);
  } catch (error) {
    if (!(error instanceof InvalidFileError) || !wantsJson(command)) throw error;
    printJson({ valid: false, file, problems: error.problems, error: { code: error.code, message: error.message } });
    process.exitCode = EXIT.badInput;
  }
}
