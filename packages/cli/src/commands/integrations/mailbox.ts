import type { Command } from "commander";
import { Bridge } from "#client/mailbox/bridge";
import { Mailbox } from "#client/mailbox/mailbox";
import { serverClient } from "#client/open-client";
import { ifInProject } from "#client/surroundings";
import { EXIT, inline, print, printJson, wantsJson } from "../../output.ts";
import { type DeciderFlags, deciderFrom } from "./decider.ts";

interface Flags extends DeciderFlags {
  tasks?: string;
  once?: boolean;
  validate?: boolean;
}

function validate(box: Mailbox, command: Command): void {
  const { tasks, problems } = box.validate();
  const lines = problems.map(({ line, message }) => `line ${line}: ${inline(message)}`);
  print(command, { tasks, problems }, () => [...lines, `${tasks} valid, ${problems.length} not valid`].join("\n"));
  if (problems.length > 0) process.exitCode = EXIT.badInput;
}

export async function mailbox(folder: string, flags: Flags, command: Command): Promise<void> {
  const box = new Mailbox(folder, flags.tasks);
  if (flags.validate) return validate(box, command);
  const decider = deciderFrom(flags);
  const once = flags.once ?? false;
  if (once) box.requireTasksFile();
  const collected: object[] = [];
  const client = serverClient(decider, { retrySeconds: 2, callerFolder: () => ifInProject(box.root) });
  const bridge = new Bridge(box, client, {
    state: decider.state,
    once,
    tell(news): void {
      if (once) collected.push(news);
      console.error(inline([`line ${news.line}`, news.taskId, news.state, news.message].filter(Boolean).join("  ")));
    },
  });
  if (!once) print(command, { ready: true, tasks: box.tasksFile }, () => `ready, following ${inline(box.tasksFile)}`);
  await bridge.run();
  if (wantsJson(command)) printJson(collected);
}
