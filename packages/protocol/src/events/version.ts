/** Apart from the schemas, which the hook does not load. */
export const EVENT_VERSION = 1;
