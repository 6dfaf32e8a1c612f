export function isoTime(ms: number = Date.now()): string {
  return new Date(ms).toISOString();
}
