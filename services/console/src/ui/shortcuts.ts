import { useEffect } from "react";

/** Single keys, by `event.key`. They do nothing while a person types, holds a key down, or has a dialog open. */
export function useShortcuts(actions: Record<string, (() => void) | undefined>): void {
  useEffect(() => {
    const onKey = (event: KeyboardEvent): void => {
      const isTyping = event.target instanceof Element && event.target.matches("input, textarea, select");
      if (isTyping || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
      // Caps Lock must not turn a plain key into a shifted one.
      const action = actions[event.shiftKey ? event.key.toUpperCase() : event.key.toLowerCase()];
      if (!action || document.querySelector("dialog[open]")) return;
      event.preventDefault();
      action();
    };
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  });
}
