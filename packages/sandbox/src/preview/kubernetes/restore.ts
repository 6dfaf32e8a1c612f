// Puts saved objects back.
import { HoldpointError } from "#protocol";
import { type Api, isOk, jsonIn, messageIn, targetOf } from "./api.ts";
import { Dependents } from "./dependents.ts";
import { asNew, isRestorable, isSame, isSameInFull, lossOf, type ObjectChange } from "./objects.ts";
import { nameOf } from "./report.ts";

const MOST_NAMED = 5;

function refuse(changes: ObjectChange[], why: string): never {
  const more = changes.length > MOST_NAMED ? ` and ${changes.length - MOST_NAMED} more` : "";
  throw new HoldpointError("conflict", `${changes.slice(0, MOST_NAMED).map(nameOf).join(", ")}${more}: ${why}`);
}

/** The changes that would take these back, from how the objects stand now. Throws where one has changed since. */
export async function planRestore(api: Api, changes: ObjectChange[]): Promise<ObjectChange[]> {
  const back: ObjectChange[] = [];
  const [going, edited]: [ObjectChange[], ObjectChange[]] = [[], []];
  for (const change of changes.filter(isRestorable)) {
    const { path, before, after } = change;
    const now = await api.get(path);
    const isLike = isSame(before, after) ? isSameInFull : isSame;
    // One that someone else has made under the same name holds their data.
    const isAnother =
      now && lossOf(now) && after?.metadata.uid !== undefined && now.metadata.uid !== after.metadata.uid;
    if (now?.metadata.deletionTimestamp) going.push(change);
    else if (isLike(now, before)) continue;
    else if (isLike(now, after) && !isAnother) back.push({ path, before: now, after: before });
    else edited.push(change);
  }
  if (going.length > 0) refuse(going, "still being deleted. Undo it once that has finished.");
  if (edited.length > 0) refuse(edited, "changed since. Undo the later actions first, or take those changes back.");
  const dependents = new Dependents();
  const paths = new Set(back.map(({ path }) => path));
  for (const { path, before, after } of back) {
    const along =
      before && !after && /^(?:Namespace|CustomResourceDefinition)$/.test(before.kind ?? "")
        ? await dependents.of(api, path, before)
        : [];
    const others = along.filter((each) => !each.isManaged && !paths.has(each.path));
    if (others.length > 0) refuse(others, "made since, and would be deleted too.");
  }
  return back;
}

/** Returns why it stopped, if it did. What was there before comes back in its order, and what was made goes in reverse. */
export async function restore(
  api: Api,
  back: ObjectChange[],
  print: (line: string) => void,
): Promise<string | undefined> {
  const isFirst = ({ after }: ObjectChange): number =>
    Number(/^(?:Namespace|CustomResourceDefinition)$/.test(after?.kind ?? ""));
  const restored = back.filter(({ after }) => after).sort((first, second) => isFirst(second) - isFirst(first));
  const uids = new Map<string, string>();
  for (const change of [...restored, ...back.filter(({ after }) => !after).reverse()]) {
    const { path, before: now, after: wanted } = change;
    const { uid, resourceVersion } = now?.metadata ?? {};
    const reply = !wanted
      ? await api.call("DELETE", path, { propagationPolicy: "Background", preconditions: { uid } })
      : now
        ? await api.call("PUT", path, { ...wanted, metadata: { ...wanted.metadata, uid, resourceVersion } })
        : await api.call("POST", targetOf(path)?.collection ?? path, asNew(wanted, uids));
    if (!isOk(reply) && (wanted || reply.status !== 404))
      return `${nameOf(change)} could not be restored: ${messageIn(reply)}`;
    uids.set(wanted?.metadata.uid ?? "", jsonIn(reply.body)?.metadata?.uid ?? "");
    print(`${nameOf(change)} ${wanted ? "restored" : "deleted"}`);
  }
  return undefined;
}
