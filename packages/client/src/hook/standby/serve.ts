import { readFileSync, statSync, utimesSync } from "node:fs";
import { createServer, type Socket } from "node:net";
import { basename, join } from "node:path";
import { isAlive } from "../../state.ts";
import { parseHookOptions } from "../options.ts";
import { respond } from "../respond.ts";
import { startingNote } from "./launch.ts";
import { lineFrom, sendLine } from "./lines.ts";
import { claim, IDLE_MS, type Notification, type Place, type Request, standbyPlace } from "./place.ts";

const LOOK_MS = 500;
/** It holds the caller's environment. */
const MOST_NOTIFICATION_BYTES = 4 * 1024 * 1024;

async function answer({ folder }: Place, args: string[], socket: Socket, { file }: Notification): Promise<void> {
  const path = join(folder, `${basename(file, ".call")}.call`);
  const { input, cwd, caller }: Request = JSON.parse(readFileSync(path, "utf8"));
  if (!claim(path)) throw new Error("The caller has taken its request back.");
  const interruption = new AbortController();
  socket.once("close", () => interruption.abort(new Error("The hook has gone.")));
  process.chdir(cwd);
  sendLine(socket, await respond(parseHookOptions(args), input, caller, interruption.signal));
}

/** Answers one call at a time, in the caller's working folder, until the host has ended, none comes or the socket is removed. */
export function serve([session = "", host, ...args]: string[]): void {
  const place = standbyPlace(args, session);
  if (!place) return;
  const inode = (): number | undefined => statSync(place.socket, { throwIfNoEntry: false })?.ino;
  let served: Socket | undefined;
  let lastCall = Date.now();

  const server = createServer(async (socket) => {
    const notification = await lineFrom<Notification>(socket, MOST_NOTIFICATION_BYTES);
    if (served || notification?.identity !== place.identity) {
      socket.destroy();
      return;
    }
    served = socket;
    try {
      await answer(place, args, socket, notification);
      utimesSync(place.socket, new Date(), new Date());
    } catch {
      // A caller that gets no answer decides for itself.
    }
    socket.end();
    process.chdir("/");
    [served, lastCall] = [undefined, Date.now()];
  });

  server.listen(place.socket, () => {
    const own = inode();
    claim(startingNote(place));
    process.chdir("/");
    setInterval(() => {
      const [isListed, isIdle] = [inode() === own, Date.now() - lastCall > IDLE_MS || !isAlive(Number(host))];
      // A call that hangs after its caller has gone counts as idleness.
      if (served ? !(served.destroyed && isIdle) : isListed && !isIdle) return;
      if (isListed) claim(place.socket);
      process.exit(0);
    }, LOOK_MS);
  });
}
