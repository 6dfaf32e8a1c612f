let latest = { second: Number.NaN, text: "" };

/** As `Date`'s `toISOString`, which is slow enough to matter: a decision needs four, mostly within one second. */
export function isoTime(ms: number = Date.now()): string {
  const second = Math.floor(ms / 1000);
  if (second !== latest.second) latest = { second, text: new Date(ms).toISOString().slice(0, -4) };
  return `${latest.text}${String(Math.floor(ms) - second * 1000).padStart(3, "0")}Z`;
}
