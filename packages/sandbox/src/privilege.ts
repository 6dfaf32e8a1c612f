import { readFileSync } from "node:fs";

const CAP_SYS_ADMIN = 1n << 21n;

/** Root needs no user namespace, and in one could not use files of any other owner. In a container it may lack the right. */
export function isRealRoot(): boolean {
  const held = /^CapEff:\s*(\w+)/m.exec(readFileSync("/proc/self/status", "utf8"))?.[1] ?? "0";
  return process.getuid?.() === 0 && (BigInt(`0x${held}`) & CAP_SYS_ADMIN) !== 0n;
}
