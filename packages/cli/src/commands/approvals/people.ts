import type { Command } from "commander";
import { CHAT_PLATFORMS, type ChatPlatform, type ListedPerson, type PersonProfile, ROLES } from "#protocol";
import { Gateway } from "../../gateway-client.ts";
import { replaceLocalToken } from "../../local/token-files.ts";
import { colours, inline, print, table } from "../../output.ts";

type ProfileOptions = { role?: string[]; group?: string[]; oidc?: string } & Partial<Record<ChatPlatform, string>>;

/** Each is named after its role. */
const BUILT_IN = ["approver", "operator"] as const;

const gather = (value: string, earlier: string[] = []): string[] => [
  ...earlier,
  ...value.split(",").flatMap((name) => name.trim() || []),
];

function withProfileOptions(command: Command): Command {
  command
    .argument("<name>")
    .option("--role <roles>", `any of ${ROLES.join(", ")}; repeat it or use commas`, gather)
    .option("--group <groups>", "groups that routes can name; repeat it or use commas", gather)
    .option("--oidc <subject>", "their subject at your identity provider");
  for (const platform of CHAT_PLATFORMS) command.option(`--${platform} <id>`, `their user id on ${platform}`);
  return command;
}

function profileFrom({ role, group, oidc, slack, telegram, whatsapp }: ProfileOptions): object {
  return { roles: role, groups: group, oidcSubject: oidc, chat: { slack, telegram, whatsapp } };
}

function row({ name, roles, groups = [], oidcSubject, chat, revoked }: ListedPerson): string[] {
  const ids = Object.entries({ oidc: oidcSubject, ...chat }).flatMap(([where, id]) => (id ? `${where}:${id}` : []));
  return [name, revoked ? "(revoked)" : roles.join(","), groups.join(","), inline(ids.join(" "))];
}

export function addPeopleCommands(program: Command): void {
  const people = program.command("people").description("say who may approve, operate and read the audit trail");
  const pathOf = (name: string): string => `/v1/people/${encodeURIComponent(name)}`;

  withProfileOptions(people.command("add"))
    .description("register a person, by default as an approver, and print their token")
    .action(async (name: string, options: ProfileOptions, command: Command) => {
      const gateway = await Gateway.as("operator");
      const builtIn = BUILT_IN.find((identity) => identity === name);
      const body = { name, ...profileFrom({ role: [builtIn ?? "approver"], ...options }) };
      const added = await gateway.json<PersonProfile & { token: string }>("POST", "/v1/people", { body });
      const local = builtIn ? [await replaceLocalToken(builtIn, added.token)] : [];
      print(command, { ...added, httpUrl: gateway.url }, () =>
        [
          `${colours.green("Added")} ${name} (${added.roles.join(", ")}). They act with these, shown only now:`,
          `  HOLDPOINT_URL=${gateway.url}`,
          `  HOLDPOINT_TOKEN=${added.token}`,
          ...local,
        ].join("\n"),
      );
    });

  withProfileOptions(people.command("update"))
    .description("replace what is given, and keep the rest and their token")
    .action(async (name: string, options: ProfileOptions, command: Command) => {
      const changed = await (await Gateway.as("operator")).json("PATCH", pathOf(name), { body: profileFrom(options) });
      print(command, changed, () => `Updated ${name}`);
    });

  people
    .command("list")
    .description("list everyone")
    .action(async (_options: unknown, command: Command) => {
      const all = await (await Gateway.as("operator")).json<ListedPerson[]>("GET", "/v1/people");
      print(command, all, () => table([["NAME", "ROLES", "GROUPS", "KNOWN AS"], ...all.map(row)]).join("\n"));
    });

  people
    .command("revoke")
    .description("end a person's token, their right to vote and their standing grants")
    .argument("<name>")
    .action(async (name: string, _options: unknown, command: Command) => {
      print(command, await (await Gateway.as("operator")).json("DELETE", pathOf(name)), () => `Revoked ${name}`);
    });
}
