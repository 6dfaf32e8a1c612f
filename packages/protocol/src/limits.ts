/** The version of what agents and Holdpoint say to each other. Each stored format has its own. */
export const PROTOCOL_VERSION = 1;

export const MAX_PROPOSAL_BYTES = 512 * 1024;
export const MAX_PARTS = 1000;
export const MAX_NESTING = 64;
export const MAX_OUTPUT_BYTES = 1024 * 1024;
export const MAX_WAIT_SECONDS = 60;
