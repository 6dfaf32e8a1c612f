import type { Command } from "commander";
import { checkPolicySize } from "#bus";
import { readPolicyFile } from "#client/local/policy";
import { InvalidFileError, type Policy, parsePolicy } from "#rules";
import { colours, EXIT, inline, print, printJson, wantsJson } from "../../output.ts";

export async function readPolicy(file: string): Promise<Policy> {
  const text = readPolicyFile(file, file);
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
