export type Headers = [name: string, value: string][];

export const LARGEST_HEAD = 64 * 1024;
export const OF_THIS_HOP = /^(?:connection|keep-alive|proxy-.*|te|upgrade|http2-settings|expect|alt-svc)$/i;

export const pairsIn = (raw: string[]): Headers =>
  raw.flatMap((name, at): Headers => (at % 2 === 0 ? [[name, raw[at + 1] ?? ""]] : []));
