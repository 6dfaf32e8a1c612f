/** The version of what agents and Holdpoint say to each other. Each stored format has its own. */
export const PROTOCOL_VERSION = 1;

export const MAX_PROPOSAL_BYTES = 512 * 1024;
export const MAX_PARTS = 1000;
export const MAX_NESTING = 64;
export const MAX_OUTPUT_BYTES = 1024 * 1024;
export const MAX_INPUT_BYTES = 16 * 1024 * 1024;
export const MAX_WAIT_SECONDS = 60;

/** A hook's input and an MCP message also carry whole files and results, of which a proposal holds only a part. */
export const MAX_HOOK_INPUT_BYTES = 32 * 1024 * 1024;
export const MAX_MESSAGE_BYTES = 64 * 1024 * 1024;
export const MAX_MESSAGE_NESTING = 256;
/** Of a policy, or of its cases. */
export const MAX_POLICY_FILE_BYTES = 16 * 1024 * 1024;

export function sizeInWords(bytes: number): string {
  return bytes < 2 ** 20 ? `${bytes / 1024} KiB` : `${bytes / 2 ** 20} MiB`;
}

/** Of proposals and sessions. An id is typed on command lines, so it never starts like an option. */
export const ID_PATTERN = /^\w[\w.:@=+-]{0,127}$/;
export const ID_FORM = "use 1 to 128 letters, digits or _.:@=+-, starting with a letter, digit or _";

/** How many effects a status lists, and how many of those that ask a request leads with. */
export const MOST_LISTED = { effects: 100, risky: 20 };
