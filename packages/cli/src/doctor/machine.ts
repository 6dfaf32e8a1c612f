import { join } from "node:path";
import { findOnPath } from "#client/search-path";
import { probeSandbox } from "#sandbox";
import { gateSupport } from "#sandbox/confine";
import { loadCipher } from "../local/cipher.ts";
import { findProgram, findSandbox } from "../programs/obtain.ts";
import { stateDir } from "../state-folder.ts";
import type { Finding } from "./check.ts";

export async function checkSandbox(): Promise<Finding[]> {
  const bwrap = findSandbox();
  const support = await probeSandbox(bwrap, join(stateDir(), "executor"));
  if (!support.usable) {
    const status = process.platform === "linux" ? "fail" : "warn";
    return [{ name: "sandbox", status, message: `${support.problem} Until then, the executor runs no command.` }];
  }
  const { hardened, overlay } = support.features;
  const { usable, problem } = await gateSupport(support.bwrap);
  const noGate = `${problem}${usable ? "" : " Until then, the executor's commands have no network."}`;
  const weaker =
    "It cannot forbid nested user namespaces or size in-memory folders here; that needs version 0.8 or later.";
  const slower = `Each action that writes runs on a whole copy of the workspace, which is slow. ${support.problem}`;
  const root = "The executor runs as root, so only sampling limits its processes. Prefer the workspace's own user.";
  return [
    {
      name: "sandbox",
      status: hardened ? "ok" : "warn",
      message: `${support.bwrap} works. ${hardened ? "" : weaker}`.trim(),
    },
    {
      name: "gate",
      status: problem ? "warn" : "ok",
      message: problem ? noGate : "It can judge what sandboxed code sends.",
    },
    { name: "rehearsal", status: overlay ? "ok" : "warn", message: overlay ? "Overlays work." : slower },
    ...(process.getuid?.() === 0 ? [{ name: "user", status: "warn", message: root } as const] : []),
  ];
}

export async function checkTools(): Promise<Finding[]> {
  const needed = process.platform === "linux" ? ["bash", "flock", "cp", "du"] : [];
  const missing = needed.filter((name) => !findOnPath(name));
  if (missing.length > 0) {
    return [{ name: "tools", status: "fail", message: `The executor needs ${missing.join(", ")} on the PATH.` }];
  }
  if (findOnPath("git")) return [{ name: "tools", status: "ok", message: `Found ${[...needed, "git"].join(", ")}.` }];
  return [
    { name: "tools", status: "warn", message: "Without git, every changed file counts as not in git. Install it." },
  ];
}

export async function checkNats(): Promise<Finding[]> {
  if (process.env.HOLDPOINT_NATS_URL) return [];
  const found = findProgram("nats-server");
  const message = found
    ? `${found} is new enough to sync its writes.`
    : "`holdpoint up` gets a server that can sync its writes.";
  return [{ name: "nats", status: "ok", message }];
}

export async function checkCipher(): Promise<Finding[]> {
  loadCipher();
  return [{ name: "encryption", status: "ok", message: "Its native library loads." }];
}
