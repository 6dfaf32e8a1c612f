import { resolve } from "node:path";
import { HoldpointError } from "#protocol";
import { stateDir } from "../state.ts";

const VALUED = ["--state", "--url", "--policy", "--wait", "--sandbox"];
const SWITCHES = ["--local", "--auto-approve", "--no-standby", "--wrap", "--gate", "--json"];

export interface Flags {
  values: Record<string, string | undefined>;
  positionals: string[];
}

/** Node's `parseArgs` takes a tenth of the time that the hook has. */
export function readFlags(args: string[]): Flags {
  const read: Flags = { values: {}, positionals: [] };
  const rest = [...args];
  for (let arg = rest.shift(); arg !== undefined; arg = rest.shift()) {
    if (!arg.startsWith("-")) {
      read.positionals.push(arg);
      continue;
    }
    const [name = "", ...attached] = arg.split("=");
    const value = VALUED.includes(name) ? attached.join("=") || rest.shift() : SWITCHES.includes(arg) && "on";
    if (!value)
      throw new HoldpointError("invalid_request", `${name} is not an option, or lacks its value. See --help.`);
    read.values[name.slice(2)] = value;
  }
  return read;
}

export function stateNamedBy({ values }: Flags): string {
  return values.state ? resolve(values.state) : stateDir();
}
