import { appendFileSync, existsSync, lstatSync, mkdirSync, realpathSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { HoldpointError, sha256 } from "#protocol";
import { ifPresent, parseObject, readText, writeWhole } from "../state.ts";
import { readTask } from "./envelope.ts";
import { LineReader } from "./line-reader.ts";

const MAILBOX_VERSION = 1;

export interface Problem {
  line: number;
  message: string;
}

function refuse(message: string): never {
  throw new HoldpointError("invalid_request", message);
}

/** A folder with a file of tasks and a folder of results. */
export class Mailbox {
  readonly root: string;
  readonly tasksFile: string;

  constructor(root: string, tasks = "tasks.jsonl") {
    const real = root ? ifPresent(() => realpathSync(root)) : undefined;
    if (!real || !statSync(real).isDirectory()) refuse(`The mailbox ${root} is not a folder. Check its path.`);
    if (real === "/") refuse("The mailbox cannot be /. Give it a folder of its own.");
    this.root = real;
    this.tasksFile = resolve(real, tasks);
  }

  hasResult(taskId: string): boolean {
    return existsSync(join(this.root, "results", `${taskId}.json`));
  }

  /** Made if need be. */
  resultsFolder(): string {
    const folder = join(this.root, "results");
    const stats = lstatSync(folder, { throwIfNoEntry: false });
    if (!stats) mkdirSync(folder, { recursive: true });
    // Through a link, an agent could have the bridge write a file of its choosing anywhere.
    else if (!stats.isDirectory()) refuse(`${folder} is a link or a file. Make it a folder.`);
    return folder;
  }

  writeResult(taskId: string, result: object): void {
    const text = `${JSON.stringify({ version: MAILBOX_VERSION, task_id: taskId, ...result })}\n`;
    writeWhole(join(this.resultsFolder(), `${taskId}.json`), text, { mode: 0o644, flush: true });
  }

  requireTasksFile(): void {
    if (!existsSync(this.tasksFile))
      refuse(`There is no ${this.tasksFile}. Check the folder, or name the file with --tasks.`);
  }

  /** Checks every line, and proposes and writes nothing. */
  validate(): { tasks: number; problems: Problem[] } {
    this.requireTasksFile();
    const firstLines = new Map<string, number>();
    const problems: Problem[] = [];
    let tasks = 0;
    for (const { number: line, bytes } of new LineReader(this.tasksFile).read(true)) {
      const task = readTask(bytes);
      const first = task.taskId === undefined ? undefined : firstLines.get(task.taskId);
      if ("error" in task) problems.push({ line, message: task.error.message });
      else if (first) problems.push({ line, message: `Line ${first} has the same task_id. Give each task its own.` });
      else tasks++;
      if (task.taskId !== undefined && !first) firstLines.set(task.taskId, line);
    }
    return { tasks, problems };
  }
}

/** The tasks that have ended. It outlasts both a result that the agent removes and the server's memory of an id. */
export class Ledger {
  readonly #path: string;
  readonly #done: Set<unknown>;

  constructor(state: string, { root }: Mailbox) {
    this.#path = join(state, "mailboxes", `${sha256(root)}.jsonl`);
    this.#done = new Set((readText(this.#path) ?? "").split("\n").map((line) => line && parseObject(line)?.task));
  }

  has(taskId: string): boolean {
    return this.#done.has(taskId);
  }

  /** The line break comes first, so that a line which a crash cut short spoils no other. */
  add(task: string): void {
    mkdirSync(dirname(this.#path), { recursive: true, mode: 0o700 });
    appendFileSync(this.#path, `\n${JSON.stringify({ version: MAILBOX_VERSION, task })}`, { mode: 0o600, flush: true });
    this.#done.add(task);
  }
}
