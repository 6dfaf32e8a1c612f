// kubectl and helm: the gate turns their writes into dry runs for the preview, and later lets only those writes through.
import { changesElsewhere, type Effect, HoldpointError, messageOf, NO_NAMESPACE, UNSEEN } from "#protocol";
import { runsCode } from "../../gate/expected.ts";
import { plainReply } from "../../gate/interceptor.ts";
import type { Ran } from "../../job.ts";
import { failed } from "../../rehearse.ts";
import { complaintIn, wordsOf } from "../lone-command.ts";
import { digestOf } from "../report.ts";
import {
  NothingToUndo,
  OutOfScope,
  PREVIEW_SECONDS,
  type System,
  type Task,
  type UndoData,
  Unpreviewable,
} from "../system.ts";
import { Api, jsonReply } from "./api.ts";
import { DryRun } from "./dry-run.ts";
import { isRestorable, type ObjectChange, specificationOf } from "./objects.ts";
import { OnlyPlanned } from "./only-planned.ts";
import { effectsOf, effectsOn, foundIn, lossIn, nameOf } from "./report.ts";
import { planRestore, restore } from "./restore.ts";

const CLIENT = /^(?:kubectl|helm)$/;
const SIGN_IN_FLAG =
  /^(?:-s|--(?:kubeconfig|(?:kube-)?(?:context|token)|cluster|user|server|kube-apiserver|(?:kube-)?as(?:-\w+)?))$/;
/** A client that has made no write for this long is waiting for something that a dry run will never bring. */
const STALLED_MS = 8000;

interface Applied {
  origin: string;
  cluster: string;
  /** A command that signs in to the cluster as the action did. */
  signIn: string;
  changes: ObjectChange[];
}

const commandOf = ({ action }: Task): string => (action.kind === "shell" ? action.command : "");
const usesHelm = ({ effects }: Task): boolean => effects.some(({ program }) => program === "helm");

async function dryRun(task: Task): Promise<DryRun> {
  const ending = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  const plan: DryRun = new DryRun(usesHelm(task), () => {
    clearTimeout(timer);
    timer = setTimeout(() => ending.abort(), plan.obstacle ? 0 : STALLED_MS);
  });
  const { result, limit } = await task
    .shell(commandOf(task), { isTrial: true, interceptor: plan, seconds: PREVIEW_SECONDS, signal: ending.signal })
    .finally(() => clearTimeout(timer));
  if (plan.obstacle) throw plan.obstacle;
  if (limit || ending.signal.aborted)
    throw new Unpreviewable(
      "Its dry run did not end in time. It may wait for something that only a real change brings.",
    );
  // One that fails before any write would fail in just that way.
  const Failure = plan.writes.length > 0 ? Unpreviewable : OutOfScope;
  if (result.exitCode !== 0) throw new Failure(`Its dry run failed: ${complaintIn(result)}`);
  return plan;
}

/** What a controller has made comes and goes, and its owner is in the plan. */
function identityOf({ origin, writes, changes }: DryRun): unknown {
  const objects = [...changes.values()].filter((change) => !change.isManaged || lossIn(change));
  return {
    origin,
    writes: writes.map(({ key }) => key).sort(),
    from: Object.fromEntries(
      objects.flatMap(({ path, before }) => (before ? [[path, [before.metadata.uid, specificationOf(before)]]] : [])),
    ),
  };
}

function signInOf(task: Task, context: string | undefined): string {
  const { program = "kubectl", flags = [] } =
    task.commands().find((each) => CLIENT.test(each.program) && each.effects.some(changesElsewhere)) ?? {};
  const named = flags
    .filter(({ name, value }) => SIGN_IN_FLAG.test(name) && value)
    .map(({ name, value }) => `${name}=${value}`);
  const chosen = context ? [`--${program === "helm" ? "kube-" : ""}context=${context}`] : [];
  const settings = /(?:^|\s)(KUBECONFIG=[\w~/.:-]+)\s/.exec(commandOf(task))?.[1] ?? "";
  return `${settings} ${wordsOf([program, ...chosen, ...named])} ${program === "helm" ? "list" : "get --raw /version"}`;
}

const reversed = (changes: ObjectChange[]): ObjectChange[] =>
  changes
    .filter(({ isManaged }) => !isManaged)
    .map(({ path, before, after }) => ({ path, before: after, after: before }));

function undoOf(task: Task, applied: Applied): UndoData<Applied> {
  const lost = applied.changes.flatMap((change) => (lossIn(change) ? `${nameOf(change)}: ${lossIn(change)}` : []));
  const more = lost.length > 5 ? `, and ${lost.length - 5} more` : "";
  // Its own preview names each object.
  const kinds = effectsOf(reversed(applied.changes), effectsOn(applied.origin, task.effects)).map(
    ({ count: _count, ...effect }): [string, Effect] => {
      const why =
        effect.kind === "infra.delete" ? "deletes the objects that an action made" : "puts objects back as they were";
      const { namespace = NO_NAMESPACE } = effect.place ?? {};
      const target = namespace === NO_NAMESPACE ? applied.cluster : namespace;
      return [`${effect.kind} ${namespace}`, { ...effect, target, why }];
    },
  );
  const effects = [...new Map(kinds).values()];
  return {
    effects: effects.length > 0 ? effects : task.effects.filter(changesElsewhere),
    lost: lost.length > 0 ? `${lost.slice(0, 5).join("; ")}${more}` : undefined,
    data: applied,
  };
}

async function perform(task: Task): Promise<Ran | undefined> {
  if (task.effects.some((effect) => runsCode(effect) || /^shell\.(?:network|sudo|system)/.test(effect.kind)))
    throw new OutOfScope("It runs other code too. Proposed by itself, the change can be previewed.");
  const plan = await dryRun(task);
  const identity = identityOf(plan);
  // Otherwise a person would be asked again and again, or it would be stopped half-way.
  const mayVary = task.isApproved
    ? !task.isApproved(identity)
    : !task.isPreview && (usesHelm(task) || /[$`]/.test(commandOf(task)));
  if (mayVary && digestOf(identityOf(await dryRun(task))) !== digestOf(identity))
    throw new Unpreviewable("It sends something different each time, as a chart with random values does.");
  const { origin = "" } = plan;
  const predicted = effectsOn(origin, task.effects);
  const named = predicted.find(changesElsewhere)?.place?.context;
  const context = named === UNSEEN ? undefined : named;
  const cluster = context ?? URL.parse(origin)?.host ?? "the cluster";
  const changes = [...plan.changes.values()];
  // A dry run's new object has a uid that the real one will not.
  for (const { before, after } of changes) if (after && !before) after.metadata.uid = undefined;
  const applied: Applied = { origin, cluster, signIn: signInOf(task, context), changes };
  if (!task.isPreview && changes.some(isRestorable)) await task.saves.forUndo(async () => undoOf(task, applied));
  if (!(await task.decide({ ...foundIn(changes, cluster, predicted, [...plan.dependents.unlisted]), identity })))
    return undefined;

  const guard = new OnlyPlanned(plan, usesHelm(task));
  const ran = await task.shell(commandOf(task), { interceptor: guard });
  // A write that was cut off may have been made, so its planned form stays. An undo passes over what never changed.
  const sent = [...plan.changes].filter(([path, { goesWith = path }]) => guard.sent.has(goesWith));
  const made = new Map([...sent, ...guard.made]);
  task.saves.amendUndo(undoOf(task, { ...applied, changes: [...made.values()] }));
  const [refusal] = guard.refusals;
  return refusal
    ? { ...ran, result: failed(ran.result, `${refusal} What it changed before that stands, and can be undone.`) }
    : ran;
}

/** The client only signs in. Its first request lends the credentials with which the objects are read and restored. */
async function undo(task: Task, { origin, cluster, signIn, changes }: Applied): Promise<Ran | undefined> {
  const lines: string[] = [];
  const work = async (api: Api): Promise<Ran | undefined> => {
    const back = await planRestore(api, changes);
    if (back.length === 0) throw new NothingToUndo("The objects are as they were before");
    const identity = back.map(({ path, before, after }) => [path, specificationOf(before), specificationOf(after)]);
    if (!(await task.decide({ ...foundIn(back, cluster, task.effects), identity }))) return undefined;
    const stopped = await restore(api, back, (line) => lines.push(`${line}\n`)).catch(messageOf);
    const stderr = stopped ? `${stopped}. Before that, ${lines.length} of ${back.length} objects were put back.\n` : "";
    return { result: { exitCode: stopped ? 1 : 0, stdout: lines.join(""), stderr } };
  };
  let working: Promise<Ran | undefined> | undefined;
  const { result } = await task.shell(signIn, {
    isTrial: true,
    interceptor: {
      takes: (_method, url) => url.origin === origin,
      async answer(request, send) {
        if (working) return plainReply(403, "Nothing more is needed.");
        working = work(new Api(request, send));
        await working.catch(() => {});
        return jsonReply(200, {});
      },
    },
  });
  if (!working)
    throw new HoldpointError("unavailable", `Its client no longer reaches ${origin}. ${complaintIn(result)}`);
  return working;
}

export const kubernetes: System<Applied> = {
  name: "kubernetes",
  owns: ({ program = "" }) => CLIENT.test(program),
  perform,
  undo,
};
