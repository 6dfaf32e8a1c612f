import { type Bus, CHANNELS, comparisonBucket, type Mark, notStoring, streamOf } from "#bus";

export type Marks = Record<string, Mark>;

/** NATS expires entries a little early or late. */
const EXPIRY_MARGIN_MS = 60_000;

/** How much each bucket holds now. */
export async function takeMarks(bus: Bus): Promise<Marks> {
  const buckets = CHANNELS.flatMap((each) => (each.kind === "bucket" && each !== comparisonBucket ? [each] : []));
  const marks = buckets.map(async (bucket): Promise<[string, Mark]> => {
    const { state, config, cluster, ts } = await bus.manager.streams.info(streamOf(bucket));
    // Without a leader, any node answers, however far it lags.
    if (cluster && !cluster.leader) throw notStoring();
    const mark = {
      at: Date.parse(ts ?? ""),
      keys: state.num_subjects ?? 0,
      first: { seq: state.first_seq, time: Date.parse(state.first_ts) },
      last: { seq: state.last_seq, time: Date.parse(state.last_ts) },
      maxAgeMs: config.max_age / 1e6,
    };
    return [bucket.name, mark];
  });
  return Object.fromEntries(await Promise.all(marks));
}

const PURGED = CHANNELS.flatMap((each) => (each.kind === "bucket" && each.purged ? [each.name] : []));

/**
 * The buckets that have lost data. Only age takes a key away: a deleted one stays, as a tombstone. Where those are purged,
 * the count of keys tells nothing, and the audit record shows which of them matter.
 */
export function shrunken(before: Marks, now: Marks): string[] {
  return Object.entries(now).flatMap(([name, mark]) => {
    const earlier = before[name];
    const keys = Math.min(earlier?.keys ?? 0, PURGED.includes(name) ? 1 : Infinity);
    return earlier && hasLost({ ...earlier, keys }, mark) ? [name] : [];
  });
}

function hasLost(before: Mark, now: Mark): boolean {
  const maxAgeMs = Math.min(before.maxAgeMs || Infinity, now.maxAgeMs || Infinity);
  const mayHaveExpired = ({ time }: Mark["first"]): boolean => time + maxAgeMs < now.at + EXPIRY_MARGIN_MS;
  if (before.keys === 0 || mayHaveExpired(before.last)) return false;
  const mostExpired = mayHaveExpired(before.first) ? Math.max(0, now.first.seq - before.first.seq) : 0;
  return now.last.seq < before.last.seq || now.keys < Math.max(1, before.keys - mostExpired);
}

/** Whether any bucket has been written to, or has aged. */
export function haveMoved(before: Marks, now: Marks): boolean {
  return Object.entries(now).some(
    ([name, { keys, last }]) => keys !== before[name]?.keys || last.seq !== before[name].last.seq,
  );
}
