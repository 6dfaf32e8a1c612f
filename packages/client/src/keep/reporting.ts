import { type Measured, visible } from "#protocol";
import type { Aftermath } from "#sandbox/keep";
import type { Hide } from "../mask/output.ts";
import { programName } from "../program.ts";

/** Leaves room in one message for the output. */
const MOST = { effects: 100, files: 200, diffCharacters: 48 * 1024 };

/** What a call was measured to change, cut to fit a report. The trail keeps no content, so only a server gets `list`. */
export async function asReported(
  { impact, effects, list }: Aftermath,
  hide: Hide,
  withList: boolean,
): Promise<Measured> {
  const riskiest = effects.toSorted((a, b) => Number(b.risk === "dangerous") - Number(a.risk === "dangerous"));
  const measured = { impact, effects: riskiest.slice(0, MOST.effects) };
  if (!withList) return hide(measured);
  const { files, omitted } = await list();
  let room = MOST.diffCharacters;
  const shown = files.slice(0, MOST.files).map((file) => {
    room -= file.diff?.length ?? 0;
    return file.diff && room < 0 ? { ...file, diff: undefined, noDiff: "too large" as const } : file;
  });
  return hide({ ...measured, list: { files: shown, omitted: omitted + files.length - shown.length } });
}

/** For the agent and the person alike, where a call has destroyed much or something protected. */
export function damageNotice({ damage }: Aftermath, id: string): string | undefined {
  const next = `To see it: ${programName()} diff ${id}. A person can restore what was saved: ${programName()} undo ${id}`;
  return (
    damage &&
    visible(`Holdpoint: this call ${damage}. If that was not meant, stop, and do not make the files anew. ${next}`)
  );
}
