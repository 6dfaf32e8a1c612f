/** Carried by every stored or signed message. Raised only together with a migration. */
export const FORMAT_VERSION = 1;

export const MAX_PROPOSAL_BYTES = 512 * 1024;
export const MAX_NESTING = 64;
export const MAX_OUTPUT_BYTES = 1024 * 1024;
export const MAX_WAIT_SECONDS = 60;
