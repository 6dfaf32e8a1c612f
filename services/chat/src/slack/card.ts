import type { Button, KnownBlock } from "@slack/types";
import type { Line, Post, SeenRequest } from "#bus";
import { clip, type RequestDetail } from "#protocol";
import { quoted, say } from "../post.ts";
import {
  deadlineLine,
  filesText,
  originLines,
  outcomeLine,
  riskLines,
  voteLines,
  wholeAction,
} from "../request-text.ts";
import { contentOf, label, type SlackContent } from "./blocks.ts";

export const BUTTONS = ["approve", "review", "reject", "edit", "grant"] as const;
export type ButtonName = (typeof BUTTONS)[number];

/** Slack folds a taller message, which would hide its end. */
const CARD = { characters: 2000, lines: 25, effects: 3, mentions: 20 };
const DIALOG_CHARACTERS = 30_000;

/** The smallest place in Slack that can show the whole action. */
export function placeFor(request: RequestDetail): "card" | "dialog" | "elsewhere" {
  const action = wholeAction(request.action);
  if (action.length > DIALOG_CHARACTERS) return "elsewhere";
  const text = `${action}\n${filesText(request)}`.trimEnd();
  return text.length <= CARD.characters && text.split("\n").length <= CARD.lines ? "card" : "dialog";
}

export function reviewAdvice(request: RequestDetail): Line {
  return placeFor(request) === "elsewhere"
    ? ["This action is too long for Slack to show. Approve it with holdpoint review."]
    : ["Only the start is shown. Press Review to read it all and approve it."];
}

/** Files beyond the room that the action leaves are cut short, and say so. */
export function fileLines(request: RequestDetail): Post {
  const text = filesText(request);
  if (text === "") return [];
  const room = Math.max(DIALOG_CHARACTERS - wholeAction(request.action).length, CARD.characters);
  const rest = text.length > room ? [["Only the start is shown. The console and holdpoint review show more."]] : [];
  return [["It follows these files, and asks again if they change:"], { code: clip(text, room) }, ...rest];
}

function actionLines(request: RequestDetail): Post {
  const text = wholeAction(request.action);
  if (placeFor(request) === "card") return [{ code: text }, ...fileLines(request)];
  const start = text.split("\n", CARD.lines).join("\n");
  const shown = { code: clip(text, Math.min(start.length, CARD.characters)) };
  return request.state === "pending" ? [shown, reviewAdvice(request)] : [shown];
}

function buttonsOf(request: RequestDetail): KnownBlock {
  const seen: SeenRequest = { agent: request.agent, id: request.id, digest: request.digest };
  const button = (name: ButtonName, text: string, style?: Button["style"]): Button => ({
    type: "button",
    action_id: name,
    text: label(text),
    value: JSON.stringify(seen),
    style,
  });
  const place = placeFor(request);
  const reject = button("reject", "Reject…", "danger");
  if (place === "elsewhere") return { type: "actions", elements: [reject] };
  const approve =
    place === "card" && !request.confirm ? button("approve", "Approve", "primary") : button("review", "Review…");
  if (request.elevates) return { type: "actions", elements: [approve, reject] };
  const grant = request.confirm ? [] : [button("grant", "Allow for a while…")];
  return { type: "actions", elements: [approve, reject, button("edit", "Edit…"), ...grant] };
}

export function mentionsOf(users: string[]): Exclude<Line, { code: string }> {
  return users.slice(0, CARD.mentions).flatMap((mention) => [" ", { mention }]);
}

/** A request as its message shows it. `asked` holds the Slack ids of those whom its route names. */
export function cardOf(request: RequestDetail, asked: string[]): SlackContent {
  const body = [...riskLines(request, CARD.effects), ...actionLines(request), ...originLines(request)];
  if (request.state !== "pending") return contentOf([outcomeLine(request), ...body, ...voteLines(request)]);
  const callUp = asked.length > 0 ? [["Asked of", ...mentionsOf(asked)]] : [];
  return contentOf([...body, ...voteLines(request), deadlineLine(request), ...callUp], [buttonsOf(request)]);
}

/** A changed action gets a new message, so that a reaction always refers to the text above it. */
export function replacedCard({ id }: RequestDetail): SlackContent {
  return contentOf(say({ strong: "Replaced." }, " Request ", quoted(id), " has changed. A newer message shows it."));
}
