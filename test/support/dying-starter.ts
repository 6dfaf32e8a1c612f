// Starts sandboxes in each of the ways that Holdpoint does, and is killed while they start.
import { homedir } from "node:os";
import { launch } from "../../packages/client/src/shell/launch.ts";
import { Relay } from "../../packages/client/src/shell/relay.ts";
import { STATUS_DESCRIPTOR } from "../../packages/sandbox/src/confine/reach.ts";
import { systemMounts } from "../../packages/sandbox/src/contain/machine.ts";
import { bwrapArguments } from "../../packages/sandbox/src/contain/mounts.ts";
import { startShell } from "../../packages/sandbox/src/contain/shell.ts";

const [bwrap] = process.argv.slice(2);
const env = { PATH: process.env.PATH, STARTED_BY: process.env.STARTED_BY };
const isolation = { features: { overlay: false, hardened: false }, gated: false, memoryBytes: 0 };
const hooked = ["--ro-bind", "/", "/", "--die-with-parent", "--json-status-fd", String(STATUS_DESCRIPTOR)];
const relay = new Relay([], homedir());

// The delays spread the death over bubblewrap's start, from before its fork to after its report.
for (const delay of ["0.15", "0.03", "0.01", "0"]) {
  const program = ["sh", "-c", `sleep ${delay}; exec "$@"`, "sh", bwrap];
  for (const endsItself of [false, true])
    void startShell([...program, ...bwrapArguments(systemMounts(""), { ...isolation, endsItself })], env);
  const reach = { arguments: hooked, inputs: [], mounts: [] };
  void launch({ command: ["true"], sandbox: { program, reach }, relay, successor: [] });
}
process.kill(process.pid, "SIGKILL");
