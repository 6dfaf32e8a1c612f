/** Each error code with its HTTP status. */
export const ERROR_STATUS = {
  invalid_json: 400,
  invalid_request: 400,
  too_deep: 400,
  unauthenticated: 401,
  forbidden: 403,
  not_found: 404,
  conflict: 409,
  ambiguous: 409,
  too_large: 413,
  busy: 429,
  internal: 500,
  unavailable: 503,
} as const;
export type ErrorCode = keyof typeof ERROR_STATUS;

export interface ErrorReply {
  error: { code: ErrorCode; message: string };
}

/** An error meant for the user: its message names the cause and the next step. Any other error is a fault. */
export class HoldpointError extends Error {
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.name = "HoldpointError";
    this.code = code;
  }
}

/** A fault's details stay in the log, since they may hold paths or data that the caller should not see. */
export function toErrorReply(error: unknown): ErrorReply {
  if (error instanceof HoldpointError) return { error: { code: error.code, message: error.message } };
  return { error: { code: "internal", message: "Holdpoint failed to handle this. Send it again, with the same id." } };
}

export function isErrorReply(reply: unknown): reply is ErrorReply {
  return typeof reply === "object" && reply !== null && "error" in reply;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
