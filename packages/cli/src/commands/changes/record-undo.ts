import type { Deed, History } from "#client/keep/history";
import type { TakenBack } from "#client/keep/taking-back";
import { appendToTrail } from "#client/local/trail";
import { hasServer } from "#client/transports/locate";
import { redactClause } from "#effects";
import { type AuditEvent, type EventBody, messageOf } from "#protocol";
import { Gateway } from "../../gateway-client.ts";
import { stateDir } from "../../state-folder.ts";

/** The agents' calls that an undo reaches. Taking an undo back makes what it had undone stand again. */
function reached(history: History, deed: Deed, isUndone: boolean): { deed: Deed; isUndone: boolean }[] {
  if (!deed.call?.undoes) return deed.call ? [{ deed, isUndone }] : [];
  const earlier = history.deeds.filter(({ id }) => deed.call?.undoes?.includes(id));
  return earlier.flatMap((each) => reached(history, each, !isUndone));
}

function lostIn({ remaining = [], left }: TakenBack, { id }: Deed, files?: string[]): string | undefined {
  if (files) return `Only ${files.join(", ")} came back.`;
  const stays = left.length > 0 ? `Left as they were: ${left.map(({ path }) => path).join(", ")}.` : undefined;
  return remaining.find((each) => each.id === id)?.why ?? stays;
}

/** Notes an undo in the trail, and in the server's record where there is one. Returns why it is not there yet. */
export async function recordUndo(
  history: History,
  deeds: Deed[],
  report: TakenBack,
  files?: string[],
): Promise<string | undefined> {
  if (!report.id) return undefined;
  const [state, by] = [stateDir(), process.env.USER ?? `user ${process.getuid?.()}`];
  const events: AuditEvent[] = [];
  for (const { deed, isUndone } of deeds.flatMap((each) => reached(history, each, true))) {
    const lost = lostIn(report, deed, files);
    const body: EventBody = isUndone
      ? {
          type: "undone",
          data: { by, impact: redactClause(await history.impactOf(deed)), lost: lost && redactClause(lost) },
        }
      : { type: "redone", data: { by } };
    events.push(
      ...appendToTrail(
        state,
        { agent: deed.call?.agent, proposalId: deed.call?.proposalId ?? deed.id, session: deed.call?.session },
        [body],
      ),
    );
  }
  if (events.length === 0 || !hasServer({ state })) return undefined;
  try {
    await (await Gateway.as("operator")).json("POST", "/v1/audit/import", { body: { events } });
    return undefined;
  } catch (error) {
    return `The server's record does not show this undo. ${messageOf(error)} An operator can add it from this machine with \`holdpoint audit import\`.`;
  }
}
