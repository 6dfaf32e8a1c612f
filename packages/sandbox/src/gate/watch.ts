// Looks for known secrets' values in what is sent.
import { clip } from "#protocol";
import { Masker } from "../mask/masker.ts";
import { hostMatches } from "./broker.ts";

/** A secret whose value the gate looks for in what is sent, unless that goes to one of its `hosts`. */
export interface Watched {
  name: string;
  value: string;
  hosts?: string[];
}

/** Shorter values, and plain words, turn up in ordinary addresses by chance. */
export const isTelling = ({ value }: Watched): boolean =>
  value.length >= 16 || (value.length >= 8 && /\d/.test(value) && /\D/.test(value));

const finders = new WeakMap<Watched[], Masker>();
export const finderOf = (watched: Watched[]): Masker =>
  new Masker(
    watched.map(({ name, value }) => ({ value, placeholder: name })),
    "find",
  );

/** The names that a finder has come on since it was last asked, but for secrets that belong to this host. */
export function takeFound({ found }: Masker, watched: Watched[], { host }: URL): string[] {
  const names = [...found].filter(
    (name) => !watched.some((secret) => secret.name === name && hostMatches(secret.hosts, host)),
  );
  found.clear();
  return names.slice(0, 20).map((name) => clip(name, 200));
}

export function secretsIn(texts: (string | Buffer)[], watched: Watched[], url: URL): string[] {
  const finder = finders.get(watched) ?? finderOf(watched);
  finders.set(watched, finder);
  for (const text of texts) [finder.push(Buffer.from(text)), finder.end()];
  return takeFound(finder, watched, url);
}
