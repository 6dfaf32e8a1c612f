import { redactClause } from "#effects";
import { type Draft, emit, moveTo } from "../draft.ts";
import { finish, lose } from "../endings.ts";
import type { Finished, Outcome } from "../input.ts";
import type { ExecutionRecord } from "../record.ts";
import { triggerStops } from "../stops.ts";
import { open, seal } from "../world.ts";
import { decideOnChanges } from "./measured.ts";
import { askUnpreviewed, decideOnPreview } from "./previewed.ts";

/** Ends a proposal whose run is over, or decides on what the run measured. */
export function conclude(draft: Draft, outcome: Outcome): Draft | undefined {
  const { execution } = draft.record;
  if (execution?.run !== outcome.run) return undefined;
  switch (outcome.type) {
    case "lost":
      return lose(draft);
    case "refused":
      return moveTo(draft, "failed", `The executor refused it. ${redactClause(outcome.why)}`);
    case "previewed":
      return decideOnPreview(draft, execution, outcome);
    case "unpreviewed":
      return askUnpreviewed(draft, execution, redactClause(outcome.why));
    case "finished":
      if (execution.task === "rehearse" && outcome.limit) return end(draft, execution, unapproved(draft, outcome));
      if (execution.task === "rehearse" || outcome.held) return decideOnChanges(draft, execution, outcome);
      return end(draft, execution, outcome);
  }
}

/** A rehearsal that met a limit leaves nothing to approve, so the agent learns why but not what it printed. */
function unapproved({ world }: Draft, outcome: Finished): Finished {
  const exitCode = outcome.exitCode || 1;
  return {
    ...outcome,
    exitCode,
    result: seal(world, { ...open(world, outcome.result), exitCode, stdout: "", stderr: "", raw: undefined }),
  };
}

function end(
  draft: Draft,
  execution: ExecutionRecord,
  { exitCode, outputHash, result, limit, dropped }: Finished,
): Draft {
  const why = dropped && redactClause(dropped);
  const changeDigest = execution.task === "apply" && !why ? execution.changeDigest : undefined;
  const ended = finish(
    emit(draft, { type: "finished", data: { exitCode, outputHash, changeDigest, limit, why } }),
    exitCode,
    result,
    why,
  );
  const { id, agent } = draft.record;
  return limit ? triggerStops(ended, "exhaustion", `The run ${id} of ${agent} reached a limit: ${limit}.`) : ended;
}
