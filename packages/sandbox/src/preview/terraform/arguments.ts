/** An `apply` or `destroy`, split into a plan and the apply of that plan. */
export interface Apply {
  /** What comes before the subcommand. */
  global: string[];
  folder: string;
  /** A plan that it names. */
  file?: string;
  /** It would not stop to ask. */
  isConfirmed: boolean;
  forPlan: string[];
  forApply: string[];
}

const TAKES_VALUE =
  /^(?:var|var-file|(?:target|exclude)(?:-file)?|replace|state|state-out|backup|parallelism|lock-timeout)$/;
const ONLY_FOR_APPLY = /^(?:state-out|backup|json|lock|lock-timeout|no-color|compact-warnings|concise)$/;
const FOR_BOTH = /^(?:state|parallelism)$/;
const DROPPED = /^(?:auto-approve|input)$/;

export function readApply(args: string[]): Apply | undefined {
  const start = args.findIndex((word) => !word.startsWith("-"));
  const subcommand = args[start];
  if (subcommand !== "apply" && subcommand !== "destroy") return undefined;
  const global = args.slice(0, start);
  const folder = global.find((word) => word.startsWith("-chdir="))?.slice("-chdir=".length) ?? ".";
  const apply: Apply = {
    global,
    folder,
    isConfirmed: false,
    forPlan: subcommand === "destroy" ? ["-destroy"] : [],
    forApply: [],
  };
  for (let at = start + 1; at < args.length; at++) {
    const word = args[at] ?? "";
    const [, name, value] = /^--?([\w-]+)(?:=(.*))?$/s.exec(word) ?? [];
    if (name === undefined) {
      if (apply.file || subcommand === "destroy") return undefined;
      Object.assign(apply, { file: word, isConfirmed: true });
      continue;
    }
    if (/^h(?:elp)?$/.test(name)) return undefined;
    const words = value === undefined && TAKES_VALUE.test(name) ? [word, args[++at] ?? ""] : [word];
    if (name === "auto-approve" && value !== "false") apply.isConfirmed = true;
    if (ONLY_FOR_APPLY.test(name) || FOR_BOTH.test(name)) apply.forApply.push(...words);
    if (!ONLY_FOR_APPLY.test(name) && !DROPPED.test(name)) apply.forPlan.push(...words);
  }
  return apply;
}
