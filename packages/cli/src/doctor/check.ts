/** `warn` works with a limit that the user should know of. `fail` does not work. */
export interface Finding {
  name: string;
  status: "ok" | "warn" | "fail";
  /** What was found and, unless all is well, what to do. */
  message: string;
}

export type Check = () => Promise<Finding[]>;
