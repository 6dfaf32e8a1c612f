import { useEffect } from "react";
import { createStore } from "../api/store.ts";

type Actions = Record<string, (() => void) | undefined>;

const bound = new Set<Actions>();
const off = createStore(false);

/** For when a person may go on typing into something that is gone. Escape or a click turns them on again. */
export function turnShortcutsOff(): void {
  off.set(true);
}

function onKey(event: KeyboardEvent): void {
  if (event.key === "Escape") off.set(false);
  const isInField =
    event.target instanceof Element && event.target.matches("input:not([type=checkbox]), textarea, select");
  if (off.get() || isInField || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  if (bound.size === 0 || document.querySelector("dialog[open]") || !/^\S$/u.test(event.key)) return;
  // Caps Lock must not turn a plain key into a shifted one.
  const key = event.shiftKey ? event.key.toUpperCase() : event.key.toLowerCase();
  const action = [...bound].find((actions) => actions[key])?.[key];
  // A character that is no shortcut is the start of text, and so are those that follow it.
  if (!action) {
    off.set(true);
    return;
  }
  event.preventDefault();
  action();
}

addEventListener("keydown", onKey);
addEventListener("click", () => off.set(false), { capture: true });

/** Single keys, by `event.key`. They do nothing while a person types, holds a key down, or has a dialog open. */
export function useShortcuts(actions: Actions): void {
  useEffect(() => {
    bound.add(actions);
    return () => void bound.delete(actions);
  });
}

export function useShortcutsAreOff(): boolean {
  return off.use((isOff) => isOff);
}
