/**
 * Does work once what is being published has left. The NATS client writes to its socket in a microtask, and this waits
 * until the microtasks have run out.
 */
export function meanwhile<Outcome>(work: () => Outcome | Promise<Outcome>): Promise<Outcome> {
  return new Promise((resolve) => process.nextTick(resolve)).then(work);
}
