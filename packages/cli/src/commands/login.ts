import type { Command } from "commander";
import { Gateway } from "../gateway-client.ts";
import { print } from "../output.ts";
import { localLink, requestLink } from "../sign-in-link.ts";

export function addLoginCommand(program: Command): void {
  program
    .command("login")
    .summary("print a link that opens the web console")
    .description("Print a link that signs you in to the web console. It works once, within 15 minutes.")
    .action(async (_options: unknown, command: Command) => {
      const { HOLDPOINT_URL, HOLDPOINT_TOKEN } = process.env;
      const link =
        HOLDPOINT_URL || HOLDPOINT_TOKEN ? await requestLink(await Gateway.as("approver")) : await localLink();
      print(command, link, () => link.url);
    });
}
