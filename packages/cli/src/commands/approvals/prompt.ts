import { createInterface } from "node:readline/promises";
import { setTimeout as sleep } from "node:timers/promises";

const QUIET_MS = 300;

export function onTerminal(): boolean {
  return process.stdin.isTTY === true && process.stdout.isTTY === true;
}

/** Throws away what was typed ahead, until the keyboard has been quiet for a moment. False if that held Ctrl-C. */
async function discardTyping(): Promise<boolean> {
  const { stdin } = process;
  let typed: Buffer[] = [];
  const keep = (keys: Buffer): void => void typed.push(keys);
  // Outside raw mode the terminal would hold back a line that has no Enter yet.
  stdin.setRawMode(true).on("data", keep).resume();
  try {
    do {
      typed = [];
      await sleep(QUIET_MS);
      if (Buffer.concat(typed).includes("\x03")) return false;
    } while (typed.length > 0);
    return true;
  } finally {
    stdin.off("data", keep).setRawMode(false).pause();
  }
}

/** Reads one line that was typed after the question appeared. Nothing, on Ctrl-C or Ctrl-D. */
export async function ask(question: string, draft = ""): Promise<string | undefined> {
  if (!(await discardTyping())) return undefined;
  const lines = createInterface({ input: process.stdin, output: process.stdout, historySize: 0 });
  const closed = new Promise<undefined>((resolve) => lines.once("close", () => resolve(undefined)));
  const answer = lines.question(question).catch(() => undefined);
  lines.write(draft);
  try {
    return (await Promise.race([answer, closed]))?.trim();
  } finally {
    lines.close();
  }
}

export async function agrees(question: string): Promise<boolean> {
  return /^y(es)?$/i.test((await ask(`${question} Type y to go on: `)) ?? "");
}
