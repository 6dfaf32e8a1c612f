import { classify, defaultClassifierSettings } from "#effects";
import { usesServer } from "../open-client.ts";
import { parseObject } from "../state.ts";
import type { Caller } from "./caller.ts";
import { denial } from "./gate.ts";
import { optionsFor } from "./guests.ts";
import { HOSTS } from "./hosts.ts";
import { GRACE_SECONDS, type HookOptions, parseHookOptions } from "./options.ts";
import { type Input, type Response, respond } from "./respond.ts";
import { launchIfWanted } from "./standby/launch.ts";
import type { Place } from "./standby/place.ts";

const INTERRUPTED = "It was interrupted.";

interface Started {
  args: string[];
  input: Promise<Input>;
  caller: Caller;
  place: Promise<Place | undefined>;
  /** Nothing, once it is sure that no standby will answer. */
  fromStandby: Promise<Response | undefined>;
}

/** A host ends the hook when its user interrupts the tool, and the request is then withdrawn. */
function untilInterrupted(options: HookOptions): AbortSignal | undefined {
  if (!usesServer(options)) return undefined;
  const interruption = new AbortController();
  for (const name of ["SIGTERM", "SIGINT"]) process.once(name, () => interruption.abort(new Error(INTERRUPTED)));
  return interruption.signal;
}

/** Takes the paths that most calls take, so that V8's cache holds them whichever call came first. */
export function warmUp(): void {
  const command = `cd src && for f in *.ts; do grep -n "a b" "$f" 2>/dev/null | sed s/a/b/ > "/tmp/$(basename $f)"; done
    git status; git commit -m x; npm test; cat a | head -5; ls -la; mkdir -p b; find . -name c; rm -rf d; git reset --hard`;
  classify({ kind: "shell", command }, {}, {}, defaultClassifierSettings);
}

/** The standby's answer, or else this process's own, before the host's timeout: most hosts then run the tool. */
export function answerInTime({ args, input, caller, place, fromStandby }: Started): Promise<Response> {
  const options = parseHookOptions(args);
  const signal = untilInterrupted(options);
  return new Promise((resolve, reject) => {
    let received = "";
    input.then((text) => {
      if (typeof text === "string") received = text;
    }, reject);
    const deny = (why: string): void => {
      const message = parseObject(received);
      const { host } = optionsFor(options, message);
      resolve({ output: HOSTS[host].render(denial(why), message) });
    };
    setTimeout(deny, (options.waitSeconds + GRACE_SECONDS.hook) * 1000, "It ran out of time. Try again.");
    // A standby withdraws the request when this process has gone.
    const leave = (): void => deny(INTERRUPTED);
    signal?.addEventListener("abort", leave);
    async function answerHere(): Promise<Response> {
      signal?.removeEventListener("abort", leave);
      const response = await respond(options, await input, caller, signal);
      const standby = await place;
      if (standby) launchIfWanted(standby, args, caller);
      return response;
    }
    fromStandby.then((response) => response ?? answerHere()).then(resolve, reject);
  });
}

export async function standBy(args: string[]): Promise<void> {
  (await import("./standby/serve.ts")).serve(args);
}

export async function shell(args: string[]): Promise<never> {
  return (await import("../shell/run.ts")).runShell(args);
}

export async function run(args: string[]): Promise<never> {
  return (await import("../run/run.ts")).run(args);
}
