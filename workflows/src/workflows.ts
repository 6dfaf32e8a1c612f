import { condition, defineSignal, proxyLocalActivities, setHandler } from "@temporalio/workflow";
import { type Activities, type ApprovalRequest, CLOSE_SIGNAL, VOTE_SIGNAL } from "./contract.ts";

const { acceptVote, conclude, isPending } = proxyLocalActivities<Activities>({
  startToCloseTimeout: "20 seconds",
  retry: { maximumInterval: "5 seconds" },
});

/** Waits for one valid vote until the deadline. Anyone who reaches Temporal can signal, so no signal is trusted. */
export async function approval(request: ApprovalRequest): Promise<void> {
  const signals: unknown[] = [];
  let closing = false;
  setHandler(defineSignal<[unknown]>(VOTE_SIGNAL), (signal) => void signals.push(signal));
  setHandler(defineSignal(CLOSE_SIGNAL), () => {
    closing = true;
  });

  for (;;) {
    while (signals.length > 0) {
      const signal = signals.shift();
      if (await acceptVote(request, signal)) return conclude(request, signal);
    }
    if (closing) {
      closing = false;
      if (!(await isPending(request))) return;
      continue;
    }
    const left = Date.parse(request.deadline) - Date.now();
    if (left <= 0) return conclude(request);
    await condition(() => signals.length > 0 || closing, left);
  }
}
