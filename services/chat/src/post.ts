import type { Line, Post, Span } from "#bus";
import { redact } from "#effects";
import { clip, HoldpointError, visible } from "#protocol";

/** Someone else's text within a line: without secrets, and unable to pose as a line of ours. */
export function quoted(text: string, length = 300): Span {
  return { quoted: clip(visible(redact(text)).replaceAll("\n", "\\n"), length) || " " };
}

/** Someone else's text as a block. */
export function code(text: string, length: number): Line {
  return { code: clip(visible(redact(text)), length) || " " };
}

export function say(...spans: Span[]): Post {
  return [spans];
}

/** An error that is meant for the user, as a reply. Any other is thrown on. */
export function errorPost(error: unknown): Post {
  if (error instanceof HoldpointError) return say(quoted(error.message, 1000));
  throw error;
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

export function capitalised(word: string): string {
  return word.charAt(0).toUpperCase() + word.slice(1);
}

export interface Piece {
  text: string;
  style: "plain" | "strong" | "quoted" | "code";
}

function pieceOf(span: Span): Piece {
  if (typeof span === "string") return { text: span, style: "plain" };
  if ("strong" in span) return { text: span.strong, style: "strong" };
  if ("quoted" in span) return { text: span.quoted, style: "quoted" };
  return { text: "time" in span ? `${span.time.slice(0, 16).replace("T", " ")} UTC` : span.mention, style: "plain" };
}

/** A post as runs of styled text. Beyond `length` characters it is cut, and says so. A style costs `markup`. */
export function piecesOf(post: Post, length = Number.POSITIVE_INFINITY, markup = 0): Piece[] {
  const all = post.flatMap((line, index): Piece[] => [
    ...(index > 0 ? [pieceOf("\n")] : []),
    ...("code" in line ? [{ text: line.code, style: "code" } as const] : line.map(pieceOf)),
  ]);
  const kept: Piece[] = [];
  let left = length;
  for (const piece of all) {
    if (piece.style !== "plain") left -= markup;
    if (piece.text.length > left) {
      const text = piece.text.slice(0, Math.max(left, 0)).replace(/[\ud800-\udbff]$/, "");
      return [...kept, ...(text ? [{ ...piece, text }] : []), pieceOf("… [cut short]")];
    }
    if (piece.text) kept.push(piece);
    left -= piece.text.length;
  }
  return kept;
}

export function plainText(post: Post, length?: number): string {
  return piecesOf(post, length)
    .map(({ text }) => text)
    .join("");
}
