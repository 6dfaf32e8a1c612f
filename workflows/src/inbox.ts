import { defineSignal, proxyLocalActivities, setHandler } from "@temporalio/workflow";
import { type Activities, CHANGED_SIGNAL, VOTE_SIGNAL } from "./contract.ts";

export const activities = proxyLocalActivities<Activities>({
  startToCloseTimeout: "20 seconds",
  retry: { maximumInterval: "5 seconds" },
});

/** The signals that a workflow has yet to act on. */
export interface Inbox {
  hasNews(): boolean;
  /** The oldest vote, if there is one. It also takes any news of a change. */
  take(): unknown;
}

export function openInbox(): Inbox {
  const votes: unknown[] = [];
  let changed = false;
  setHandler(defineSignal<[unknown]>(VOTE_SIGNAL), (vote) => void votes.push(vote));
  setHandler(defineSignal(CHANGED_SIGNAL), () => {
    changed = true;
  });
  return {
    hasNews: () => changed || votes.length > 0,
    take(): unknown {
      changed = false;
      return votes.shift();
    },
  };
}
