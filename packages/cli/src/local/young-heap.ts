import { setFlagsFromString } from "node:v8";

const LIMIT = "--max-semi-space-size=16";

/** What is used of `process`. Node has `execve` from 22.15 on. */
export interface NodeProcess extends Pick<NodeJS.Process, "execPath" | "execArgv" | "argv" | "env" | "channel"> {
  execve?(file: string, args: string[]): void;
}

function limitsOf({ env, execArgv }: NodeProcess): string[] {
  return [env.NODE_OPTIONS, ...execArgv].join(" ").match(/--max[-_]semi[-_]space[-_]size\S*/g) ?? [];
}

/**
 * Node 24 gives the main thread's new objects four times the room that Node 20 does, and nothing is quicker for it.
 * The limit can only be given at the start, so the process replaces itself, and keeps its id.
 */
export function restartWithSmallYoungHeap(node: NodeProcess): void {
  // A process manager's channel would not survive it.
  if (limitsOf(node).length > 0 || node.channel) return;
  node.execve?.(node.execPath, [node.execPath, LIMIT, ...node.execArgv, ...node.argv.slice(1)]);
}

/**
 * Gives threads that start later so much room that most of what a decision makes is dead by the next collection, unless
 * the operator chose a size. No thread's collection uses helpers, since under load it would wait for them to get a core.
 */
export function fitYoungHeapsToDecisions(node: NodeProcess, setFlag = setFlagsFromString): void {
  if (limitsOf(node).every((limit) => limit === LIMIT)) setFlag("--max-semi-space-size=32");
  setFlag("--no-parallel-scavenge");
}
