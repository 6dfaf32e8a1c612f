// What became of each answer that was given in this tab. It is kept apart from the request's page, which may be gone.
import type { Ballot, Choice, ListedRequest, ProposalRef } from "#protocol";
import { HoldpointError, messageOf } from "#protocol/errors";
import { api } from "./http.ts";
import { keyOf, requestPath } from "./requests.ts";
import { createStore } from "./store.ts";

const MOST_KEPT = 500;
/** After this, a vote that is stored is shown as waiting. */
const COUNTING_SECONDS = 3;

export interface Answer extends ProposalRef {
  summary: string;
  voter: string;
  choice: Choice;
  /** The time of the voter's last vote before this one, by the server's clock. */
  after: string;
  result: "sending" | "counted" | "lapsed" | "stored" | "refused" | "unsent";
  why?: string;
  /** Its notice has been closed. */
  isDismissed?: boolean;
}

const answers = createStore<Record<string, Answer>>({}, "holdpoint.answers");
export const useAnswers = answers.use;

function note(...changed: Answer[]): void {
  const all = { ...answers.get(), ...Object.fromEntries(changed.map((answer) => [keyOf(answer), answer])) };
  answers.set(Object.fromEntries(Object.entries(all).slice(-MOST_KEPT)));
}

// A reload has cut these off.
note(
  ...Object.values(answers.get()).flatMap((answer) =>
    answer.result === "sending" ? { ...answer, result: "unsent" as const, why: "The page was closed meanwhile." } : [],
  ),
);

export function dismiss(chosen: Answer[]): void {
  note(...chosen.map((answer) => ({ ...answer, isDismissed: true })));
}

/** Those of which the server may yet have news. One whose reply was lost may have arrived all the same. */
export function openAnswers(): Answer[] {
  return Object.values(answers.get()).filter(
    ({ result, isDismissed }) => result === "stored" || (result === "unsent" && !isDismissed),
  );
}

function asSeenIn({ votes, uncounted }: ListedRequest, answer: Answer): Answer | undefined {
  const isIt = ({ voter, choice, time }: { voter: string; choice: Choice; time: string }): boolean =>
    voter === answer.voter && choice === answer.choice && time > answer.after;
  const counted = votes.find(isIt);
  // An edit is no approval, so it has nothing to lose.
  if (counted)
    return { ...answer, result: counted.lapsed && answer.choice !== "modify" ? "lapsed" : "counted", why: undefined };
  const vote = uncounted.find(isIt);
  if (!vote) return undefined;
  return vote.why
    ? { ...answer, result: "refused", why: `It was not counted: ${vote.why}.`, isDismissed: false }
    : { ...answer, result: "stored", why: undefined };
}

/** Brings the answers up to date with these requests. */
export function follow(requests: ListedRequest[]): void {
  const news = requests.flatMap((request) => {
    const answer = answers.get()[keyOf(request)];
    const seen = answer && answer.result !== "refused" && asSeenIn(request, answer);
    return seen && seen.result !== answer.result ? seen : [];
  });
  if (news.length > 0) note(...news);
}

const inFlight = new Set<string>();

/** Carries the digest of what is on the screen, so that nothing else can be approved by it. Throws unless it is counted or stored. */
export async function answer(request: ListedRequest, voter: string, ballot: Ballot): Promise<void> {
  const { id, agent, digest, summary, votes, uncounted } = request;
  const key = keyOf(request);
  // The second half of a double click comes before the button is drawn as disabled.
  if (inFlight.has(key)) return;
  inFlight.add(key);
  const earlier = [...votes, ...uncounted].flatMap((vote) => (vote.voter === voter ? vote.time : []));
  const sent: Answer = {
    id,
    agent,
    summary: summary.slice(0, 200),
    voter,
    choice: ballot.choice,
    after: earlier.sort().at(-1) ?? "",
    result: "sending",
  };
  note(sent);
  try {
    const query = { agent, wait: COUNTING_SECONDS };
    follow([
      await api<ListedRequest>(`${requestPath(id)}/votes`, { query, body: { ...ballot, digest, channel: "web" } }),
    ]);
  } catch (error) {
    const isRefusal = error instanceof HoldpointError && !["unavailable", "internal", "busy"].includes(error.code);
    if (isRefusal || answers.get()[key]?.result === "sending") {
      note({ ...sent, result: isRefusal ? "refused" : "unsent", why: messageOf(error) });
      throw error;
    }
  } finally {
    inFlight.delete(key);
  }
}
