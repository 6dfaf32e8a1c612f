import { read, writeSync } from "node:fs";
import { classify, defaultClassifierSettings } from "#effects";
import { usesServer } from "../open-client.ts";
import { hasCode } from "../state.ts";
import { denial } from "./gate.ts";
import { HOSTS } from "./hosts.ts";
import { GRACE_SECONDS, type HookOptions, parseHookOptions } from "./options.ts";
import { type Response, respond } from "./respond.ts";

const CHUNK_BYTES = 64 * 1024;

/** By descriptor, since setting up `process.stdin` and `process.stdout` takes longer than deciding. */
function readInput(): Promise<string> {
  const chunks: Buffer[] = [];
  return new Promise((resolve, reject) => {
    const next = (): void =>
      read(0, { buffer: Buffer.allocUnsafe(CHUNK_BYTES) }, (error, size, chunk) => {
        if (hasCode(error, "EAGAIN")) setTimeout(next, 2);
        else if (error) reject(error);
        else if (size === 0) resolve(Buffer.concat(chunks).toString());
        else {
          chunks.push(chunk.subarray(0, size));
          next();
        }
      });
    next();
  });
}

function finish({ output, warning }: Response): never {
  if (output) writeSync(1, `${JSON.stringify(output)}\n`);
  if (warning) writeSync(2, `${warning}\n`);
  process.exit(0);
}

/** A host ends the hook when its user interrupts the tool, and the request is then withdrawn. */
function untilInterrupted(options: HookOptions): AbortSignal | undefined {
  if (!usesServer(options)) return undefined;
  const interruption = new AbortController();
  for (const name of ["SIGTERM", "SIGINT"])
    process.once(name, () => interruption.abort(new Error("It was interrupted.")));
  return interruption.signal;
}

/** Takes the paths that most calls take, so that V8's cache holds them whichever call came first. */
export function warmUp(): void {
  const command = `cd src && for f in *.ts; do grep -n "a b" "$f" 2>/dev/null | sed s/a/b/ > "/tmp/$(basename $f)"; done
    git status; git commit -m x; npm test; cat a | head -5; ls -la; mkdir -p b; find . -name c; rm -rf d; git reset --hard`;
  classify({ kind: "shell", command }, {}, {}, defaultClassifierSettings);
}

/** The whole of `holdpoint hook`. Whatever this throws, the caller turns into the denial that every host understands. */
export async function runHook(args: string[]): Promise<void> {
  const options = parseHookOptions(args);
  // Most hosts run the tool when their own timeout passes.
  const giveUp = (): never => finish({ output: HOSTS[options.host].render(denial("It ran out of time. Try again.")) });
  setTimeout(giveUp, (options.waitSeconds + GRACE_SECONDS.hook) * 1000);
  finish(await respond(options, await readInput(), untilInterrupted(options)));
}
