import type { Command } from "commander";
import {
  type AddedPerson,
  CHAT_PLATFORMS,
  type ChatPlatform,
  type ListedPerson,
  PERSON_ROLES,
  type Rotated,
} from "#protocol";
import { Gateway } from "../../gateway-client.ts";
import { replaceLocalToken } from "../../local/token-files.ts";
import { colours, inline, print, table } from "../../output.ts";
import { describeOverlap, type LifetimeOptions, rotationFrom, secondsOf, withRotationOptions } from "../lifetimes.ts";

type ProfileOptions = { role?: string[]; enrols?: string[]; group?: string[]; oidc?: string } & Partial<
  Record<ChatPlatform, string>
>;

/** Each is named after its role. */
const BUILT_IN = ["approver", "operator"] as const;

const gather = (value: string, earlier: string[] = []): string[] => [
  ...earlier,
  ...value.split(",").flatMap((name) => name.trim() || []),
];

function withProfileOptions(command: Command): Command {
  command
    .argument("<name>")
    .option("--role <roles>", `any of ${PERSON_ROLES.join(", ")}; repeat it or use commas`, gather)
    .option("--enrols <names>", "the agents that an enroller may add, such as 'ci-*'", gather)
    .option("--group <groups>", "groups that routes can name; repeat it or use commas", gather)
    .option("--oidc <subject>", "their subject at your identity provider");
  for (const platform of CHAT_PLATFORMS) command.option(`--${platform} <id>`, `their user id on ${platform}`);
  return command;
}

function profileFrom({ role, enrols, group, oidc, slack, telegram, whatsapp }: ProfileOptions): object {
  return { roles: role, enrols, groups: group, oidcSubject: oidc, chat: { slack, telegram, whatsapp } };
}

function row({ name, roles, enrols, groups = [], oidcSubject, chat, revoked, expiresAt }: ListedPerson): string[] {
  const ids = Object.entries({ oidc: oidcSubject, ...chat }).flatMap(([where, id]) => (id ? `${where}:${id}` : []));
  const ended = expiresAt && Date.parse(expiresAt) <= Date.now() ? "(expired)" : "(revoked)";
  const held = roles.map((role) => (role === "enroller" ? `enroller(${enrols})` : role)).join(",");
  return [name, revoked ? ended : held, groups.join(","), inline(ids.join(" ")), expiresAt ?? "never"];
}

export function addPeopleCommands(program: Command): void {
  const people = program.command("people").description("say who may approve, operate and read the audit trail");
  const pathOf = (name: string): string => `/v1/people/${encodeURIComponent(name)}`;

  withProfileOptions(people.command("add"))
    .description("register a person, by default as an approver, and print their token")
    .option("--ttl <duration>", "how long their token and rights last, such as 30d (default: for ever)")
    .action(async (name: string, options: ProfileOptions & LifetimeOptions, command: Command) => {
      const gateway = await Gateway.as("operator");
      const builtIn = BUILT_IN.find((identity) => identity === name);
      const role = [builtIn ?? (options.enrols ? "enroller" : "approver")];
      const body = { name, ...profileFrom({ role, ...options }), ttlSeconds: await secondsOf("--ttl", options.ttl) };
      const added = await gateway.json<AddedPerson>("POST", "/v1/people", { body });
      const local = builtIn ? [await replaceLocalToken(builtIn, added.token)] : [];
      print(command, { ...added, httpUrl: gateway.url }, () =>
        [
          `${colours.green("Added")} ${name} (${added.roles.join(", ")})${added.expiresAt ? `, until ${added.expiresAt}` : ""}. They act with these, shown only now:`,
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

  withRotationOptions(people.command("rotate"))
    .description("give a person a new token")
    .action(async (name: string, options: LifetimeOptions, command: Command) => {
      const [gateway, body] = [await Gateway.as("operator"), await rotationFrom(options)];
      const issued = await gateway.json<Rotated>("POST", `${pathOf(name)}/rotate`, { body });
      const builtIn = BUILT_IN.find((identity) => identity === name);
      const local = builtIn ? [await replaceLocalToken(builtIn, issued.token)] : [];
      print(command, issued, () =>
        [
          `${colours.green("Rotated")} ${name}. Their old token and console sessions ${describeOverlap(issued.previousExpiresAt)}.`,
          `  HOLDPOINT_TOKEN=${issued.token}`,
          `  It is shown only now, and expires ${issued.expiresAt ? `at ${issued.expiresAt}` : "never"}.`,
          ...local,
        ].join("\n"),
      );
    });

  people
    .command("list")
    .description("list everyone")
    .action(async (_options: unknown, command: Command) => {
      const all = await (await Gateway.as("operator")).json<ListedPerson[]>("GET", "/v1/people");
      print(command, all, () =>
        table([["NAME", "ROLES", "GROUPS", "KNOWN AS", "EXPIRES"], ...all.map(row)]).join("\n"),
      );
    });

  people
    .command("revoke")
    .description("end a person's token, their right to vote and their standing grants")
    .argument("<name>")
    .action(async (name: string, _options: unknown, command: Command) => {
      print(command, await (await Gateway.as("operator")).json("DELETE", pathOf(name)), () => `Revoked ${name}`);
    });
}
