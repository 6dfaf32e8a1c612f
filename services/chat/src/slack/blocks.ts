import type { KnownBlock, PlainTextElement, RichTextBlockElement, RichTextElement } from "@slack/types";
import type { Post, Span } from "#bus";
import { plainText } from "../post.ts";

const BLOCK_LENGTH = 3000;

function elementOf(span: Span): RichTextElement {
  if (typeof span === "string") return { type: "text", text: span };
  if ("strong" in span) return { type: "text", text: span.strong, style: { bold: true } };
  if ("quoted" in span) return { type: "text", text: span.quoted };
  if ("mention" in span) return { type: "user", user_id: span.mention };
  const timestamp = Math.floor(Date.parse(span.time) / 1000);
  return { type: "date", timestamp, format: "{date_short_pretty} at {time}", fallback: span.time };
}

function chunksOf(text: string): string[] {
  const characters = [...text];
  // A character may take two of Slack's.
  const size = characters.length === text.length ? BLOCK_LENGTH : BLOCK_LENGTH / 2;
  const count = Math.ceil(characters.length / size);
  return Array.from({ length: count }, (_, index) => characters.slice(index * size, (index + 1) * size).join(""));
}

/** Slack parses nothing inside a rich text element, so `<!channel>` and links stay the characters that they are. */
export function blocksOf(post: Post): KnownBlock[] {
  const parts = post.flatMap((line): RichTextBlockElement[] =>
    "code" in line
      ? chunksOf(line.code).map((text) => ({ type: "rich_text_preformatted", elements: [{ type: "text", text }] }))
      : [{ type: "rich_text_section", elements: line.filter((span) => span !== "").map(elementOf) }],
  );
  return parts.map((part) => ({ type: "rich_text", elements: [part] }));
}

export interface SlackContent {
  text: string;
  blocks: KnownBlock[];
  parse: "none";
}

/** `text` is what a push notification shows. Slack does parse it. */
export function contentOf(post: Post, more: KnownBlock[] = []): SlackContent {
  const text = plainText(post.slice(0, 2), 300)
    .replaceAll("&", "&amp;")
    .replaceAll("<", "&lt;")
    .replaceAll(">", "&gt;");
  return { text, blocks: [...blocksOf(post), ...more], parse: "none" };
}

export function label(text: string): PlainTextElement {
  return { type: "plain_text", text, emoji: false };
}

/** What the user typed, from the markup in which Slack delivers it. */
export function typedText(markup: string): string {
  return markup
    .replace(/^\s*<@[^<>]+>[\s:,]*/, "")
    .replace(/<([^<>|]+)(?:\|([^<>]*))?>/g, (_link, target: string, shown?: string) =>
      shown ? `${/^[#@]/.exec(target)?.[0] ?? ""}${shown}` : target,
    )
    .replaceAll("&lt;", "<")
    .replaceAll("&gt;", ">")
    .replaceAll("&amp;", "&");
}
