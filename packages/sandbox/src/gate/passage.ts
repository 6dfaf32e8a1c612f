// What the gate's two ways out, for requests and for whole connections, have in common.
import type { Duplex } from "node:stream";
import { messageOf, type Traffic } from "#protocol";
import { keyOf } from "./addresses.ts";
import type { Brokered } from "./broker.ts";
import type { Address } from "./doorway.ts";
import type { Expectations } from "./expected.ts";
import type { Interceptor } from "./interceptor.ts";
import type { Answer, Caught, Referee } from "./referee.ts";
import type { Settings } from "./settings.ts";
import type { UnreadServers } from "./unread.ts";
import { Barred, Unverified, type Upstream } from "./upstream.ts";
import type { Watched } from "./watch.ts";

export interface Passage {
  referee: Referee;
  upstream: Upstream;
  expectations: Expectations;
  brokered: Brokered[];
  interceptor?: Interceptor;
  settings(): Promise<Settings>;
  watched(): Promise<Watched[]>;
  /** Why an address that needs no look-up is never reached, if it is not. */
  barTo(to: Address): Promise<string | undefined>;
  /** Judges a whole connection, once for each host and port. */
  admit(to: Address, traffic?: Pick<Traffic, "secrets">): Promise<Answer>;
  unread: UnreadServers;
  say(note: string): void;
  /** Said only if the command fails, since many programs try a request and do without. */
  troubles: Set<string>;
}

const MOST_TROUBLES = 3;

/** Says why a server could not be reached, and has a barred address recorded as the refusal that it is. */
export async function explainFailure(passage: Passage, to: Address, caught: Caught, error: unknown): Promise<string> {
  if (error instanceof Barred) {
    const answer = await passage.referee.ask({ ...caught, traffic: { barred: error.message } }, () => false);
    return answer.refusal ?? error.message;
  }
  const why = messageOf(error).split("\n")[0] ?? "";
  const trouble = `${keyOf(to)} could not be reached (${why}).`;
  if (error instanceof Unverified || /alert (?:certificate required|bad certificate|handshake failure)/.test(why))
    passage.unread.add(to, error instanceof Unverified ? why : "It wants a certificate of the client's.");
  else if (caught.action.method === "CONNECT") passage.say(trouble);
  else if (passage.troubles.size < MOST_TROUBLES) passage.troubles.add(trouble);
  return `The gate could not reach ${keyOf(to)}. ${why}`;
}

export const connectionTo = (to: Address): Caught["action"] => ({
  kind: "http",
  method: "CONNECT",
  url: `tcp://${keyOf(to)}`,
});

/** Each side may finish sending before the other. */
export function join(first: Duplex, second: Duplex): void {
  for (const [from, to] of [
    [first, second],
    [second, first],
  ] as const) {
    const release = (): void => void (from.readableEnded ? to.end(() => to.destroy()) : to.destroy());
    from.allowHalfOpen = true;
    if (from.destroyed) release();
    else
      from
        .on("error", () => {})
        .on("close", release)
        .pipe(to);
  }
}
