import { OutOfScope } from "../system.ts";

export interface Push {
  /** What comes before `push`. */
  global: string[];
  remote?: string;
  forDryRun: string[];
  /** The flags that neither choose refs nor force them. */
  kept: string[];
}

const CHOOSES =
  /^(?:-[fud]+|--(?:force|force-with-lease(?:=.*)?|force-if-includes|delete|set-upstream|tags|(?:no-)?follow-tags|all|branches|prune|mirror))$/;
const KEPT = /^(?:-[qv]|--(?:quiet|verbose|(?:no-)?(?:progress|verify|atomic|thin)|porcelain|push-option=.*))$/s;

export function readPush(args: string[]): Push {
  const start = args.indexOf("push");
  const global = args.slice(0, start);
  // Settings on the command line can name programs to run, or other refs to push.
  const isPlain = global.every((word, at) => word === "-C" || word === "--no-pager" || global[at - 1] === "-C");
  if (!isPlain) throw new OutOfScope("It changes git's settings for the push.");
  const push: Push = { global, forDryRun: [], kept: [] };
  for (let at = start + 1; at < args.length; at++) {
    const word = args[at] ?? "";
    if (word === "-o" || word === "--push-option") push.kept.push(word, args[++at] ?? "");
    else if (KEPT.test(word)) push.kept.push(word);
    else if (CHOOSES.test(word) || !word.startsWith("-")) push.forDryRun.push(word);
    else throw new OutOfScope(`A push with ${word.split("=")[0]} has no preview.`);
    if (!word.startsWith("-")) push.remote ??= word;
  }
  return push;
}
