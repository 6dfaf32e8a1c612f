import { type Command, Option } from "commander";
import {
  describeStopTarget,
  type Resumed,
  type ResumeRequest,
  resumeCommand,
  type Stop,
  type StopTarget,
} from "#protocol";
import { Gateway } from "../../gateway-client.ts";
import { colours, inline, print } from "../../output.ts";

function withTarget(command: Command): Command {
  return command
    .option("--agent <name>", "one agent")
    .option("--session <id>", "one session of that agent")
    .option("--group <name>", "a group from the policy");
}

export function describeStop(stop: Stop): string {
  const what = `${stop.kind === "pause" ? "Paused" : "Stopped"} ${describeStopTarget(stop)} since ${stop.since}, by ${stop.by}`;
  const also = (stop.also ?? []).map(
    ({ by, reason, time }) => `  Ordered again at ${time}, by ${by}${reason ? `: ${reason}` : ""}`,
  );
  return [stop.reason ? `${what}: ${stop.reason}` : what, ...also, `  To lift it: ${resumeCommand(stop)}`]
    .map(inline)
    .join("\n");
}

export function addStopCommands(program: Command): void {
  withTarget(program.command("stop"))
    .description("emergency stop: block proposals, cancel requests and kill runs (default: of every agent)")
    .option("--reason <text>", "what agents and the audit trail are told")
    .option("--list", "stop nothing, and list the stops and pauses in force")
    .action(async ({ list, ...body }: StopTarget & { list?: boolean; reason?: string }, command: Command) => {
      const gateway = await Gateway.as("operator");
      if (list) {
        const stops = await gateway.json<Stop[]>("GET", "/v1/stops");
        return print(command, stops, () => stops.map(describeStop).join("\n") || "Nothing is stopped.");
      }
      const stop = await gateway.json<Stop>("POST", "/v1/stops", { body });
      print(command, stop, () => describeStop(stop));
    });

  withTarget(program.command("resume"))
    .description("lift an emergency stop or a pause (default: the stop of every agent)")
    .addOption(new Option("--kind <kind>", "lift only this, on exactly that target").choices(["stop", "pause"]))
    .option("--workspace <path>", "lift only the pauses in this workspace")
    .action(async (query: ResumeRequest, command: Command) => {
      const result = await (await Gateway.as("operator")).json<Resumed>("DELETE", "/v1/stops", { query });
      const lifted = result.resumed.map(
        (stop) => `${colours.green("Lifted")} the ${stop.kind} on ${inline(describeStopTarget(stop))}.`,
      );
      const outcome =
        lifted.join("\n") || `There was no ${query.kind ?? "stop"} on ${inline(describeStopTarget(query))}.`;
      const remaining = result.remaining.length > 0 ? ["Still in force:", ...result.remaining.map(describeStop)] : [];
      print(command, result, () => [outcome, ...remaining].join("\n"));
    });
}
