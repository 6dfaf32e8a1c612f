/**
 * As `{ ...base, ...more }`, for code that every decision runs. On Node 20, a spread that gains a key makes a new hidden
 * class each time. That takes twenty times as long, and slows whatever reads the result.
 */
export function withFields<Base extends object, More extends object>(base: Base, more: More): Base & More {
  return Object.assign({}, base, more);
}
