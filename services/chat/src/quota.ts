/** Returns a function that is true for the first `most` calls of each minute. */
export function perMinute(most: number): () => boolean {
  let quota = { minute: 0, used: 0 };
  return () => {
    const minute = Math.floor(Date.now() / 60_000);
    if (quota.minute !== minute) quota = { minute, used: 0 };
    return ++quota.used <= most;
  };
}
