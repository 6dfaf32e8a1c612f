import { once } from "node:events";
import { createServer } from "node:net";

export const LOOPBACK = "127.0.0.1";

/** Keeps others off a port until the returned function is called. Gives nothing where it is taken. */
export function holdPort(port: number): Promise<(() => Promise<unknown>) | undefined> {
  return new Promise((resolve) => {
    if (port > 65_535) return resolve(undefined);
    const server = createServer((socket) => socket.destroy()).once("error", () => resolve(undefined));
    server.unref().listen(port, LOOPBACK, () => resolve(() => once(server.close(), "close")));
  });
}

/** The port, if it is free. */
export function tryPort(port: number): Promise<number | undefined> {
  return holdPort(port).then((release) => release?.().then(() => port));
}

/** Browsers and `fetch` refuse certain ports, the highest of which is 10080. */
const FIRST_PORT = 10_081;
/** Below the range that the system hands to outgoing connections, one of which could take the port meanwhile. */
const LAST_PORT = 32_000;

export async function freePort(): Promise<number> {
  for (let attempt = 0; attempt < 100; attempt++) {
    const port = await tryPort(FIRST_PORT + Math.floor(Math.random() * (LAST_PORT - FIRST_PORT + 1)));
    if (port) return port;
  }
  throw new Error("There is no free port on loopback.");
}
