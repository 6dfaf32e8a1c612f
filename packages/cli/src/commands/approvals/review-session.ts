import { type Ballot, describeAction, HoldpointError, type RequestDetail, type RequestSummary } from "#protocol";
import { colours, inline } from "../../output.ts";
import { boundsFrom, type GrantOptions } from "./grants.ts";
import { grouped, Inbox, withText } from "./inbox.ts";
import { agrees, ask } from "./prompt.ts";
import { renderDetail, renderEditPreview, renderGrant, renderOutcome } from "./render.ts";

/** What to do after an answer: go on, show the same request again, or leave. */
type Next = "next" | "again" | "quit";

interface Sitting {
  inbox: Inbox;
  request: RequestDetail;
  /** The like requests that follow it. */
  alike: RequestSummary[];
}

const nameOf = ({ agent, id }: RequestSummary): string => `${agent}/${id}`;

/** Shows each waiting request once, those that arrive meanwhile too. */
export async function review(agent: string | undefined): Promise<void> {
  const inbox = await Inbox.open();
  const seen = new Set<string>();
  let expected: string | undefined;
  for (;;) {
    const waiting = (await inbox.list({ agent })).filter((request) => !seen.has(nameOf(request)));
    const [first, ...alike] = grouped(waiting)[0] ?? [];
    if (!first) return console.log(seen.size > 0 ? "\nThat was the last." : "Nothing is waiting.");
    // The answer that is on its way was meant for the request that was to come again.
    if (expected && expected !== nameOf(first)) {
      if ((await ask("That request is gone. Press Enter to see the next: ")) === undefined) return;
    }
    const request = await inbox.read(first);
    console.log(
      `\n${colours.dim(`${waiting.length} to review`)}\n${renderDetail(request, await inbox.changes(request))}`,
    );
    const next = await decide({ inbox, request, alike });
    if (next === "quit") return;
    expected = next === "again" ? nameOf(first) : undefined;
    if (next === "next") seen.add(nameOf(first));
  }
}

async function decide(sitting: Sitting): Promise<Next> {
  const { alike } = sitting;
  const choices: Record<string, (sitting: Sitting) => Promise<Next>> = {
    approve,
    reject: (current) => reject(current, [current.request]),
    edit,
    grant,
    ...(alike.length > 0 && { xall: (current: Sitting) => reject(current, [current.request, ...alike]) }),
    skip: async () => "next",
    quit: async () => "quit",
  };
  const all = alike.length > 0 ? `[x] reject it and ${alike.length} like it, ` : "";
  for (;;) {
    const answer = (await ask(`[a]pprove, [r]eject, [e]dit, [g]rant, ${all}[s]kip, [q]uit: `))?.toLowerCase();
    if (answer === undefined) return "quit";
    const chosen = Object.entries(choices).find(([word]) => answer === word || answer === word[0]);
    if (!chosen) continue;
    try {
      return await chosen[1](sitting);
    } catch (error) {
      if (!(error instanceof HoldpointError) || error.code === "unavailable") throw error;
      console.log(colours.red(inline(error.message)));
      return "again";
    }
  }
}

/** Every vote names the digest that was on the screen. */
async function send(inbox: Inbox, request: RequestSummary, ballot: Ballot): Promise<void> {
  console.log(renderOutcome(await inbox.vote(request, { ...ballot, digest: request.digest })));
}

async function approve({ inbox, request }: Sitting): Promise<Next> {
  const question = `This is dangerous and in production. Type ${colours.bold(inline(request.confirm ?? ""))} to approve: `;
  const confirm = request.confirm && (await ask(question));
  if (request.confirm && !confirm) return "again";
  await send(inbox, request, { choice: "approve", confirm });
  return "next";
}

async function reject({ inbox }: Sitting, requests: RequestSummary[]): Promise<Next> {
  const note = await ask("A note for the agent, if any: ");
  if (note === undefined) return "again";
  for (const request of requests) await send(inbox, request, { choice: "reject", note: note || undefined });
  return "next";
}

async function edit({ inbox, request }: Sitting): Promise<Next> {
  const text = describeAction(request.action);
  // The draft is fed in as keys, so a line break or control character in it would act as one.
  if (!withText(request.action, text) || inline(text) !== text) {
    throw new HoldpointError("invalid_request", `Edit this one with \`holdpoint modify ${request.id}\`.`);
  }
  const edited = await ask("Change it to: ", text);
  const action = edited && withText(request.action, edited);
  if (!action) return "again";
  console.log(renderEditPreview(await inbox.previewEdit(request, action)));
  if (await agrees("Put this in its place?")) await send(inbox, request, { choice: "modify", action });
  return "again";
}

function grantOptionsFrom(answer: string): GrantOptions {
  if (answer === "session" || answer === "project") return { [answer]: true };
  const uses = /^(\d+) ?(x|times?)?$/.exec(answer)?.[1];
  return uses ? { uses } : { for: answer };
}

async function grant({ inbox, request }: Sitting): Promise<Next> {
  const answer = await ask("Allow the same for how long? (such as 30m, 10 times, session, project): ");
  const bounds = answer && (await boundsFrom(grantOptionsFrom(answer.toLowerCase())));
  if (!bounds) return "again";
  console.log(renderGrant(await inbox.previewGrant(request, bounds)));
  if (!(await agrees("Approve it, and save this grant?"))) return "again";
  await send(inbox, request, { choice: "approve", grant: bounds });
  return "next";
}
