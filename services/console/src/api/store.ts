import { useSyncExternalStore } from "react";

export interface Store<State> {
  get(): State;
  set(state: State): void;
  /** Draws again only when the chosen part changes. */
  use<Part>(select: (state: State) => Part): Part;
}

/** State that outlives the page that shows it. With `keptAs`, it outlives a reload of this tab too. */
export function createStore<State>(initial: State, keptAs?: string): Store<State> {
  const kept = keptAs && sessionStorage.getItem(keptAs);
  let state: State = kept ? JSON.parse(kept) : initial;
  const listeners = new Set<() => void>();
  const subscribe = (listener: () => void): (() => void) => {
    listeners.add(listener);
    return () => void listeners.delete(listener);
  };
  return {
    get: () => state,
    set(next): void {
      state = next;
      for (const listener of listeners) listener();
      if (keptAs) sessionStorage.setItem(keptAs, JSON.stringify(next));
    },
    use: function useStore<Part>(select: (state: State) => Part): Part {
      return useSyncExternalStore(subscribe, () => select(state));
    },
  };
}
