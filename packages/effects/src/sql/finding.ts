/** What a piece of SQL does, before it is weighed against where it runs. */
export type Finding =
  | {
      does: "read" | "write" | "delete" | "schema" | "admin" | "secret";
      why: string;
      target?: string;
      /** Dangerous even in a sandbox environment. */
      grave?: boolean;
      safer?: string;
    }
  | { does: "read-file" | "write-file"; path: string | undefined }
  | { does: "run"; command: string };

export const READS: Finding = { does: "read", why: "reads from the database" };

export function admin(why: string): Finding {
  return { does: "admin", why, grave: true };
}

export const UNPARSED = admin("is SQL that could not be parsed, so it may do anything");
