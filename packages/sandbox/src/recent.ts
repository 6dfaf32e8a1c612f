const FRESH_MS = 60_000;

/** Remembers a slow look at the machine for a minute, by its argument. */
export function recent<Value>(look: (key: string) => Value): (key: string) => Value {
  const known = new Map<string, { at: number; value: Value }>();
  return (key) => {
    const entry = known.get(key);
    if (entry && Date.now() - entry.at < FRESH_MS) return entry.value;
    const value = look(key);
    known.set(key, { at: Date.now(), value });
    return value;
  };
}
