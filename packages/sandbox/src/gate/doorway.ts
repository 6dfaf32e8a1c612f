import type { Socket } from "node:net";

export interface Address {
  host: string;
  port: number;
}

/** `listen` and `bind` are answered with a socket. `connect` comes with one, which is joined to that address. */
export type Order = Address & { id: number; to: "listen" | "bind" | "connect" };

/**
 * The one process of Holdpoint's in a sandbox's network namespace. It makes sockets there and hands them to the gate,
 * and has no route out itself. Its source is passed to `node -e`, so it may use nothing outside this function.
 */
export function doorway(): void {
  const net = process.getBuiltinModule("node:net");
  const fs = process.getBuiltinModule("node:fs");
  process.title = "holdpoint-doorway";
  // SIGUSR1 would open Node's debugger to the confined code.
  for (const signal of ["SIGUSR1", "SIGTERM"]) process.on(signal, () => {});
  process.on("message", ({ id, to, host, port }: Order, handle) => {
    if (to === "connect") {
      const outer = handle as Socket | undefined;
      if (!outer) return;
      const inner = net.connect({ host, port, allowHalfOpen: true, noDelay: true });
      outer.allowHalfOpen = true;
      outer.on("error", () => inner.destroy()).pipe(inner);
      inner.on("error", () => outer.destroy()).pipe(outer);
      return;
    }
    const made =
      to === "bind"
        ? process.getBuiltinModule("node:dgram").createSocket("udp4").bind(port, host)
        : net.createServer((early) => early.destroy()).listen(port, host);
    made.on("error", () => process.send?.({ id }));
    made.on("listening", () => process.send?.({ id }, made, () => made.close()));
  });
  // With the gate gone, a server in here could be neither reached nor found by its port.
  const leave = (): void => {
    if (process.env.ENDS_ITSELF) process.exit();
    const own = fs.readlinkSync("/proc/self/ns/net");
    for (const pid of fs.readdirSync("/proc").map(Number)) {
      try {
        if (pid !== process.pid && fs.readlinkSync(`/proc/${pid}/ns/net`) === own) process.kill(pid, "SIGKILL");
      } catch {
        // It has ended, or is someone else's.
      }
    }
    process.exit();
  };
  process.on("disconnect", leave);
  // Node holds that event back for ever, if the gate dies while a socket is on its way to it.
  setInterval(() => process.connected || leave(), 1000);
  process.send?.({ pid: process.pid, redirects: process.argv[1] === "0" });
}
