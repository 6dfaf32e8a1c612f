import type { Command } from "commander";
import type { RequestSummary, Status } from "#protocol";
import { Gateway } from "../gateway-client.ts";
import { colours, inline, print } from "../output.ts";
import { renderFindings, toned } from "../render.ts";

export function addApprovalCommands(program: Command): void {
  program
    .command("pending")
    .description("list the requests that wait for an answer")
    .action(async (_options: unknown, command: Command) => {
      const requests = await (await Gateway.as("approver")).json<RequestSummary[]>("GET", "/v1/requests");
      print(command, requests, () => requests.map(renderRequest).join("\n\n") || "Nothing is waiting.");
    });

  for (const choice of ["approve", "reject"]) {
    program
      .command(choice)
      .description(`${choice} a request; fails if the answer was not counted`)
      .argument("<id>")
      .option("--note <text>", "a note for the agent")
      .option("--agent <name>", "whose request, where several agents chose this id")
      .action(async (id: string, { note, agent }: { note?: string; agent?: string }, command: Command) => {
        const gateway = await Gateway.as("approver");
        const path = `/v1/requests/${encodeURIComponent(id)}/votes`;
        const status = await gateway.json<Status>("POST", path, { body: { choice, note }, query: { agent } });
        print(command, status, () => `${toned(choice === "approve" ? "approved" : "rejected", colours)}  ${status.id}`);
      });
  }
}

function renderRequest(request: RequestSummary): string {
  const minutes = Math.ceil((Date.parse(request.deadline) - Date.now()) / 60_000);
  return [
    `${colours.bold(request.id)}  ${colours.dim(`from ${request.agent}, ${Math.max(minutes, 0)} min left`)}`,
    `  ${colours.bold(inline(request.summary))}`,
    ...renderFindings(request, colours),
  ].join("\n");
}
