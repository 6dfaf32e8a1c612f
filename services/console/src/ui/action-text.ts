import type { Action } from "#protocol";
import { parseExactly, withExactNumbers } from "#protocol/exact-json";

/** The text in which an action is edited: a command, statement or message as it is, and anything else as JSON. */
export function textOf(action: Action): string {
  if (action.kind === "shell") return action.command;
  if (action.kind === "sql") return action.statement;
  if (action.kind === "intent") return action.text;
  const { kind: _kind, ...fields } = action;
  return withExactNumbers(JSON.stringify(fields, null, 2));
}

/** `like`, with its text replaced. The gateway checks the fields. */
export function actionFrom(text: string, like: Action): { action?: Action; problem?: Error } {
  if (!text.trim()) return {};
  if (like.kind === "shell") return { action: { ...like, command: text } };
  if (like.kind === "sql") return { action: { ...like, statement: text } };
  if (like.kind === "intent") return { action: { ...like, text } };
  try {
    return { action: { ...(parseExactly(text, [["arguments"]]) as Action), kind: like.kind } as Action };
  } catch {
    return { problem: new Error("This is not valid JSON yet.") };
  }
}

/** Splits text into runs, marking each that lies within one of the parts. Together they are the whole text. */
export function markParts(text: string, parts: string[]): { text: string; marked: boolean }[] {
  const marks = new Uint8Array(text.length);
  for (const part of new Set(parts.filter(Boolean))) {
    for (let at = text.indexOf(part); at !== -1; at = text.indexOf(part, at + part.length))
      marks.fill(1, at, at + part.length);
  }
  const runs = [];
  for (let start = 0; start < text.length; ) {
    const marked = marks[start] === 1;
    const change = marks.indexOf(marked ? 0 : 1, start);
    const end = change === -1 ? text.length : change;
    runs.push({ text: text.slice(start, end), marked });
    start = end;
  }
  return runs;
}
