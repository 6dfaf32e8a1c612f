import { join } from "shlex";

/** One argument is a command line. Several are an argument list, quoted back into one. */
export function commandLine(args: string[]): string {
  return args.length === 1 ? (args[0] ?? "") : join(args);
}
