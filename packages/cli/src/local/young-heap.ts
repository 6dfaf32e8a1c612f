import { setFlagsFromString } from "node:v8";

const LIMIT = "--max-semi-space-size=16";

/** What is used of `process`. Node has `execve` from 22.15 on. */
export interface NodeProcess extends Pick<NodeJS.Process, "execPath" | "execArgv" | "argv" | "env" | "channel"> {
  execve?(file: string, args: string[]): void;
}

/**
 * Node 24 gives the main thread's new objects four times the room that Node 20 does, and nothing is quicker for it.
 * The limit can only be given at the start, so the process replaces itself, and keeps its id.
 */
export function restartWithSmallYoungHeap(node: NodeProcess): void {
  const isChosen = /--max[-_]semi[-_]space[-_]size/.test([...node.execArgv, node.env.NODE_OPTIONS].join(" "));
  // A process manager's channel would not survive it.
  if (isChosen || node.channel) return;
  node.execve?.(node.execPath, [node.execPath, LIMIT, ...node.execArgv, ...node.argv.slice(1)]);
}

/**
 * For threads that start later. With this much room, most of what a decision makes is dead by the next collection. That
 * collection uses no helper threads, since under load it would wait for them to get a core.
 */
export function fitYoungHeapsToDecisions(): void {
  setFlagsFromString("--max-semi-space-size=32");
  setFlagsFromString("--no-parallel-scavenge");
}
