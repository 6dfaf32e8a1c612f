import type { Command } from "commander";
import {
  type AuditReply,
  describeElevation,
  type Elevation,
  elevationRequestSchema,
  HoldpointError,
  type ListedRequest,
  PLACE_PARTS,
  type ProposalRow,
  validate,
} from "#protocol";
import { Gateway } from "../gateway-client.ts";
import { colours, inline, print } from "../output.ts";
import { renderGroup } from "./approvals/render.ts";
import { renderProposals } from "./audit/render.ts";
import { secondsOf } from "./lifetimes.ts";

interface ElevateOptions {
  rule?: string[];
  route?: string[];
  place?: string[];
  for: string;
  reason?: string;
}

const more = (value: string, earlier: string[] = []): string[] => [...earlier, value];
const pathOf = (id: string): string => `/v1/elevations/${encodeURIComponent(id)}`;

export function addElevationCommands(program: Command): void {
  program
    .command("elevate")
    .description("in an incident: ask to lift rules or routes for one agent in one place, for an hour at most")
    .argument("<agent>")
    .option("--rule <id>", "a rule to lift, as a decision's reasons name it; may be repeated", more)
    .option("--route <id>", "a route whose people are not asked, or default; may be repeated", more)
    .option("--place <part=name>", "where, such as context=prod; repeat it for more parts of the one place", more)
    .option("--for <duration>", "how long, counted from the approval", "30m")
    .option("--reason <text>", "why, for the approvers and the record")
    .action(elevate);

  const elevations = program.command("elevations").description("see and end elevations; `elevate` asks for one");
  elevations
    .command("list", { isDefault: true })
    .description("list elevations, newest first")
    .action(async (_options: unknown, command: Command) => {
      const gateway = await Gateway.as("operator");
      const all = await gateway.json<Elevation[]>("GET", "/v1/elevations", { query: { ended: true } });
      print(command, all, () => all.map(renderElevation).join("\n\n") || "There is no elevation.");
    });
  elevations.command("show").description("show one, and all that was done under it").argument("<id>").action(show);
  elevations
    .command("end")
    .description("end one now, or withdraw its request")
    .argument("<id>")
    .action(async (id: string, _options: unknown, command: Command) => {
      const ended = await (await Gateway.as("operator")).json<Elevation | { withdrawn: true }>("DELETE", pathOf(id));
      print(command, ended, () => ("withdrawn" in ended ? `Withdrew ${id}` : renderElevation(ended)));
    });
}

function placeFrom(given: string[] = []): Record<string, string> {
  const place: Record<string, string> = {};
  for (const text of given) {
    const [, word, name] = /^(\w+)=(.*)$/s.exec(text) ?? [];
    const part = PLACE_PARTS.find((known) => known === word);
    if (!part || name === undefined) {
      const message = `--place takes PART=NAME, such as context=prod. The parts are ${PLACE_PARTS.join(", ")}.`;
      throw new HoldpointError("invalid_request", message);
    }
    if (part in place) throw new HoldpointError("invalid_request", `An elevation has one place, so name one ${part}.`);
    place[part] = name;
  }
  return place;
}

async function elevate(agent: string, options: ElevateOptions, command: Command): Promise<void> {
  const { rule: rules, route: routes, reason = "" } = options;
  const [place, seconds] = [placeFrom(options.place), await secondsOf("--for", options.for)];
  const body = validate(elevationRequestSchema, { agent, rules, routes, place, seconds, reason }, "elevation");
  const request = await (await Gateway.as("operator")).json<ListedRequest>("POST", "/v1/elevations", { body });
  const next = `Nothing is lifted until someone else approves: holdpoint approve ${request.id}`;
  print(command, request, () => `${renderGroup([request])}\n\n${next}`);
}

async function show(id: string, _options: unknown, command: Command): Promise<void> {
  const gateway = await Gateway.as("operator");
  const elevation = await gateway.json<Elevation>("GET", pathOf(id));
  const actions: ProposalRow[] = [];
  let before: number | undefined;
  do {
    const query = { agent: elevation.agent, elevation: id, limit: 500, before };
    const page = await gateway.json<AuditReply<"activity">>("GET", "/v1/audit/activity", { query });
    actions.push(...page.proposals);
    before = page.next;
  } while (before !== undefined);
  actions.reverse();
  const done = (): string => (actions.length > 0 ? renderProposals(actions) : "Nothing was done under it.");
  print(command, { ...elevation, actions }, () => `${renderElevation(elevation)}\n\n${done()}`);
}

function renderElevation(elevation: Elevation): string {
  const { id, by, approvers, reason, since, until, ended } = elevation;
  const lines = [
    `${ended ? "lifted" : "lifts"} ${describeElevation(elevation)}`,
    `from ${since} to ${ended ? `${ended.at}. ${ended.why}` : until}`,
    `asked by ${by}, approved by ${approvers.join(" and ")}: ${reason}`,
  ];
  const state = ended ? colours.dim("ended") : colours.bold(colours.yellow("in force"));
  return [`${colours.bold(id)}  ${state}`, ...lines.map((line) => `  ${inline(line)}`)].join("\n");
}
