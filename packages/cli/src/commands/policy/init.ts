import { existsSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { basename, dirname } from "node:path";
import type { Command } from "commander";
import { quote } from "shlex";
import { HoldpointError } from "#protocol";
import { policyJsonSchema } from "#rules";
import { colours, inline, print, table, wantsJson } from "../../output.ts";
import { ask, onTerminal } from "../approvals/prompt.ts";
import { STARTERS } from "./starters/index.ts";
import type { Starter } from "./starters/starter.ts";

const NAMES = [...STARTERS.keys()];
const USUAL = "defaults";

async function askForStarter(): Promise<string> {
  const rows = [...STARTERS].map(([name, { summary }], index) => [`  ${index + 1}`, name, summary]);
  console.log(["Which policy do you want to start from?", ...table(rows)].join("\n"));
  const answer = await ask(`Type a number or a name, or Enter for ${USUAL}: `);
  if (answer === undefined)
    throw new HoldpointError("invalid_request", "No starter was chosen, and nothing was written.");
  return NAMES[Number(answer) - 1] ?? (answer || USUAL);
}

function starterNamed(name: string): Starter {
  const starter = STARTERS.get(name.toLowerCase());
  if (starter) return starter;
  const message = `There is no starter "${name}", and nothing was written. Use one of: ${NAMES.join(", ")}.`;
  throw new HoldpointError("invalid_request", message);
}

export async function init(file: string, named: string | undefined, command: Command): Promise<void> {
  if (!/\.ya?ml$/.test(file)) throw new HoldpointError("invalid_request", "Name a YAML file, such as holdpoint.yaml.");
  const stem = file.replace(/\.ya?ml$/, "");
  const written = { policy: file, cases: `${stem}.cases.yaml`, schema: `${stem}.schema.json` };
  const taken = [written.policy, written.cases].find((path) => existsSync(path));
  if (taken)
    throw new HoldpointError("conflict", `${taken} exists, and nothing was written. Move it, or name another file.`);
  const starter = starterNamed(named ?? (onTerminal() && !wantsJson(command) ? await askForStarter() : USUAL));
  await mkdir(dirname(file), { recursive: true });
  const modeline = `# yaml-language-server: $schema=./${encodeURIComponent(basename(written.schema))}\n`;
  await writeFile(written.policy, modeline + starter.policy, { flag: "wx" });
  await writeFile(written.cases, starter.cases, { flag: "wx" });
  await writeFile(written.schema, `${JSON.stringify(policyJsonSchema())}\n`);
  const word = inline(quote(file));
  print(command, written, () =>
    [
      `${colours.green("Wrote")} ${inline(Object.values(written).join(", "))}`,
      `  Test it:  holdpoint policy test ${word}`,
      `  Use it:   ${starter.steps(word).join("\n            ")}`,
    ].join("\n"),
  );
}
