import type { Command } from "commander";
import { measureSets } from "#client/keep/kept-call";
import { hiderFor } from "#client/mask/output";
import { stateDir } from "#client/state";
import type { Preview } from "#protocol";
import { Gateway } from "../../gateway-client.ts";
import { print } from "../../output.ts";
import { type Choice, choose, setsOf } from "./choose.ts";
import { renderChanges } from "./render.ts";

async function changesOf(id: string | undefined, choice: Choice): Promise<Preview> {
  const { history, deeds } = await choose(id, choice);
  const workspace = deeds[0]?.workspace;
  if (workspace === undefined) {
    const gateway = await Gateway.as("operator");
    return gateway.json("GET", `/v1/changes/${encodeURIComponent(id ?? choice.session ?? "")}`, {
      query: { agent: choice.agent },
    });
  }
  const { impact, list } = await measureSets(history.keeper, setsOf(deeds), workspace);
  const hide = await hiderFor([workspace], stateDir());
  return { impact, ...hide(await list()) };
}

export async function diff(id: string | undefined, choice: Choice, command: Command): Promise<void> {
  const changes = await changesOf(id, choice);
  print(command, changes, () => renderChanges(changes));
}
