import { resolve } from "node:path";
import type { Command } from "commander";
import { shortPath, type TakenBack, takeBack } from "#client/keep/taking-back";
import { realPlace } from "#client/keep/targets";
import { programName } from "#client/program";
import { HoldpointError, type UndoReport } from "#protocol";
import { copyOut, netChanges, onlyAt, resolved, toBytePath } from "#sandbox/keep";
import { Gateway } from "../../gateway-client.ts";
import { colours, EXIT, inline, print } from "../../output.ts";
import { type Choice, choose, setsOf } from "./choose.ts";
import { recordUndo } from "./record-undo.ts";

const MOST_LISTED = 100;

interface Flags extends Choice {
  file?: string[];
  to?: string;
}

const undoneLines = ({ undone, remaining = [] }: UndoReport): string[] => [
  ...undone.map(({ id, impact, lost }) =>
    lost
      ? `${colours.yellow("Partly undone")} ${id}: ${inline(impact)}. ${inline(lost)}.`
      : `${colours.green("Undone")} ${id}: ${inline(impact)}`,
  ),
  ...remaining.map(({ id, why }) => `${colours.red("Not undone")} ${id}: ${inline(why)}`),
];

async function undoInExecutor(
  id: string | undefined,
  { session, agent, file, to }: Flags,
  command: Command,
): Promise<void> {
  const target = id ?? session ?? "";
  if (file || to)
    throw new HoldpointError(
      "not_found",
      `No hook's change is kept for ${target}, and the executor's are undone whole. Leave out --file and --to.`,
    );
  const gateway = await Gateway.as("operator");
  const path = `/v1/${id ? "proposals" : "sessions"}/${encodeURIComponent(target)}/undo`;
  const report = await gateway.json<UndoReport>("POST", path, { query: { agent } });
  const { refused, waiting, remaining = [] } = report;
  const isNews = refused && !remaining.some(({ id }) => id === refused.id);
  print(command, report, () =>
    [
      ...undoneLines(report),
      ...(isNews ? [`${colours.red("Not undone")} ${refused.id}: ${inline(refused.why)}`] : []),
      ...(waiting ? [waitingLine(waiting)] : []),
    ].join("\n"),
  );
  if (refused || remaining.length > 0) process.exitCode = EXIT.failure;
  else if (waiting) process.exitCode = EXIT.ask;
}

function waitingLine({ id, request, impact, isUnderWay }: NonNullable<UndoReport["waiting"]>): string {
  const [state, command] = isUnderWay ? ["is under way", "status"] : ["needs approval", "pending"];
  return `${colours.yellow("Waiting")} ${id}: its undo ${state}${impact ? `: ${inline(impact)}` : ""}. To see it: ${programName()} ${command} ${request}`;
}

function listing(label: string, names: string[]): string[] {
  const more = names.length > MOST_LISTED ? [`  ${label} ${names.length - MOST_LISTED} more; --json lists all`] : [];
  return [...names.slice(0, MOST_LISTED).map((name) => `  ${label} ${inline(name)}`), ...more];
}

function render(report: TakenBack, target: string): string {
  const { id, restored, removed, left, notes } = report;
  const wereEdited = left.some(({ why }) => why === "changed later");
  return [
    ...(id || report.remaining
      ? undoneLines(report)
      : [left.length > 0 ? colours.red("Nothing was undone.") : "Nothing to undo: the files are as they were before."]),
    ...listing("restored", restored),
    ...listing("removed ", removed),
    ...listing(
      colours.red("left    "),
      left.map(({ path, why }) => `${path} (${why})`),
    ),
    ...notes.map(inline),
    ...(wereEdited
      ? [
          `Later edits are never overwritten. For copies of the old files: ${programName()} undo ${inline(target)} --to FOLDER`,
        ]
      : []),
    ...(id ? [`To take this undo back: ${programName()} undo ${id}`] : []),
  ].join("\n");
}

export async function undo(id: string | undefined, flags: Flags, command: Command): Promise<void> {
  const files = flags.file?.map((path) => realPlace(resolve(path)));
  const { history, deeds } = await choose(id, { ...flags, files });
  const [newest] = deeds;
  if (!newest) return undoInExecutor(id, flags, command);
  const target = flags.session ? `--session ${flags.session}` : newest.id;
  const sets = setsOf(deeds);
  const untouched = files?.find((path) => netChanges(onlyAt(sets, [toBytePath(path)])).length === 0);
  if (untouched)
    throw new HoldpointError(
      "not_found",
      `That did not change ${untouched}. \`${programName()} diff ${target}\` lists what it did.`,
    );
  if (flags.to) {
    const folder = resolve(flags.to);
    const copies = await copyOut(
      history.keeper,
      files ? onlyAt(sets, files.map(toBytePath)) : sets,
      newest.workspace,
      folder,
    );
    const copied = copies.map(({ path }) => shortPath(path, resolved(folder) ?? folder));
    return print(command, { folder, copied }, () =>
      [`The old files are in ${inline(folder)}.`, ...listing("copied", copied)].join("\n"),
    );
  }
  const report = await takeBack(history, deeds, sets, files);
  const unrecorded = await recordUndo(history, deeds, report, files);
  if (unrecorded) report.notes.push(unrecorded);
  print(command, report, () => render(report, target));
  if (report.left.length > 0 || report.remaining) process.exitCode = EXIT.failure;
}
