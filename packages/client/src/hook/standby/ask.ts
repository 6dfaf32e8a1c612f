import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { MAX_MESSAGE_BYTES } from "#protocol";
import { hasCode, uniqueId } from "../../state.ts";
import type { Response } from "../respond.ts";
import { lineFrom, sendLine } from "./lines.ts";
import { claim, type Notification, type Place, type Request } from "./place.ts";

/** A standby that has not taken the request by then is stuck. */
export const PATIENCE_MS = 100;

async function notify(
  { socket: path, identity }: Place,
  file: string,
  takeBack: () => boolean,
): Promise<Response | undefined> {
  const socket = (await import("node:net")).connect(path);
  socket.on("error", (error) => hasCode(error, "ECONNREFUSED") && claim(path));
  sendLine(socket, { identity, file } satisfies Notification);
  setTimeout(() => takeBack() && socket.destroy(), PATIENCE_MS);
  return lineFrom<Response>(socket, MAX_MESSAGE_BYTES);
}

/** Nothing, where the standby is missing, busy or stuck, or dies before it has answered. */
export async function askStandby(place: Place, request: Request): Promise<Response | undefined> {
  if (!existsSync(place.socket)) return undefined;
  const file = `${uniqueId()}.call`;
  const path = join(place.folder, file);
  try {
    writeFileSync(path, JSON.stringify(request), { mode: 0o600, flag: "wx" });
    const response = await notify(place, file, () => claim(path));
    if (response) return response;
  } catch {
    // If the state folder is at fault, deciding here says so.
  }
  claim(path);
  return undefined;
}
