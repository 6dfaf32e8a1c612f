import { createServer } from "node:net";

export const LOOPBACK = "127.0.0.1";

/** The port, if it is free. */
export function tryPort(port: number): Promise<number | undefined> {
  return new Promise((resolve) => {
    if (port > 65_535) return resolve(undefined);
    const server = createServer().once("error", () => resolve(undefined));
    server.listen(port, LOOPBACK, () => server.close(() => resolve(port)));
  });
}

/** Comes from below the range that the system hands to outgoing connections, one of which could take it meanwhile. */
export async function freePort(): Promise<number> {
  for (let attempt = 0; attempt < 100; attempt++) {
    const port = await tryPort(10_000 + Math.floor(Math.random() * 22_000));
    if (port) return port;
  }
  throw new Error("There is no free port on loopback.");
}
