import type { Command } from "commander";
import { type GrantBounds, grantBoundsSchema, type StandingGrant, validate } from "#protocol";
import { colours, inline, print } from "../../output.ts";
import { Inbox } from "./inbox.ts";
import { renderGrant } from "./render.ts";

export interface GrantOptions {
  for?: string;
  uses?: string;
  session?: true;
  project?: true;
}

export const AGENT_OPTION = ["--agent <name>", "whose request, where several agents chose this id"] as const;

export function withGrantOptions(command: Command): Command {
  return command
    .option("--for <duration>", "grant: allow the same effects for this long, such as 30m")
    .option("--uses <count>", "grant: allow them this many more times")
    .option("--session", "grant: allow them for the rest of the agent's session")
    .option("--project", "grant: allow them in this workspace until revoked");
}

/** Nothing, where no option asks for a grant. */
export async function boundsFrom({
  for: duration,
  uses,
  session,
  project,
}: GrantOptions): Promise<GrantBounds | undefined> {
  if ([duration, uses, session, project].every((option) => option === undefined)) return undefined;
  const seconds =
    duration === undefined ? undefined : validate((await import("#rules")).waitField, duration, "duration");
  return validate(grantBoundsSchema, { seconds, uses: uses && Number(uses), session, project }, "grant");
}

function renderStanding(grant: StandingGrant): string {
  const origin = inline(`from ${grant.by}, with ${grant.request}; uses so far: ${grant.used}`);
  return `${colours.bold(grant.id)}  ${colours.dim(origin)}\n${renderGrant(grant)}`;
}

export function addGrantCommands(program: Command): void {
  const grants = program.command("grants").description("see and revoke standing grants; `approve --for` gives one");

  grants
    .command("list", { isDefault: true })
    .description("list the grants that are in force")
    .action(async (_options: unknown, command: Command) => {
      const all = await (await Inbox.toRead()).gateway.json<StandingGrant[]>("GET", "/v1/grants");
      print(command, all, () => all.map(renderStanding).join("\n\n") || "No standing grant is in force.");
    });

  withGrantOptions(grants.command("preview"))
    .description("show what a grant on a request would allow, and save nothing")
    .argument("<id>", "the request")
    .option(...AGENT_OPTION)
    .action(async (id: string, options: GrantOptions & { agent?: string }, command: Command) => {
      const terms = await (await Inbox.open()).previewGrant({ id, ...options }, (await boundsFrom(options)) ?? {});
      print(command, terms, () => renderGrant(terms));
    });

  grants
    .command("revoke")
    .description("end a grant now")
    .argument("<id>", "the grant")
    .action(async (id: string, _options: unknown, command: Command) => {
      const revoked = await (await Inbox.toRead()).gateway.json("DELETE", `/v1/grants/${encodeURIComponent(id)}`);
      print(command, revoked, () => `Revoked ${id}`);
    });
}
