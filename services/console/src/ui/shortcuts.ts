import { useEffect, useSyncExternalStore } from "react";

type Actions = Record<string, (() => void) | undefined>;

const bound = new Set<Actions>();
const listeners = new Set<() => void>();
let areOff = false;

function setOff(isOff: boolean): void {
  areOff = isOff;
  for (const listener of listeners) listener();
}

/** For when a person may go on typing into something that is gone. Escape or a click turns them on again. */
export function turnShortcutsOff(): void {
  setOff(true);
}

function onKey(event: KeyboardEvent): void {
  if (event.key === "Escape") setOff(false);
  const isInField = event.target instanceof Element && event.target.matches("input, textarea, select");
  if (areOff || isInField || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  if (bound.size === 0 || document.querySelector("dialog[open]") || !/^\S$/u.test(event.key)) return;
  // Caps Lock must not turn a plain key into a shifted one.
  const key = event.shiftKey ? event.key.toUpperCase() : event.key.toLowerCase();
  const action = [...bound].find((actions) => actions[key])?.[key];
  // A character that is no shortcut is the start of text, and so are those that follow it.
  if (!action) {
    setOff(true);
    return;
  }
  event.preventDefault();
  action();
}

addEventListener("keydown", onKey);
addEventListener("click", () => setOff(false), { capture: true });

/** Single keys, by `event.key`. They do nothing while a person types, holds a key down, or has a dialog open. */
export function useShortcuts(actions: Actions): void {
  useEffect(() => {
    bound.add(actions);
    return () => void bound.delete(actions);
  });
}

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => void listeners.delete(listener);
}

export function useShortcutsAreOff(): boolean {
  return useSyncExternalStore(subscribe, () => areOff);
}
