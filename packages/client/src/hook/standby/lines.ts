import type { Socket } from "node:net";
import { parseObject } from "../../state.ts";

/** The one JSON line that the other end sends. Nothing, if it leaves first or sends something else or too much. */
export function lineFrom<Message>(socket: Socket, mostBytes: number): Promise<Message | undefined> {
  const chunks: Buffer[] = [];
  return new Promise((resolve) => {
    socket.on("error", () => {}).on("close", () => resolve(undefined));
    socket.on("data", (chunk: Buffer) => {
      chunks.push(chunk);
      if (socket.bytesRead > mostBytes) socket.destroy();
      else if (chunk.includes("\n")) resolve(parseObject(Buffer.concat(chunks).toString()) as Message | undefined);
    });
  });
}

export function sendLine(socket: Socket, message: object): void {
  socket.write(`${JSON.stringify(message)}\n`);
}
