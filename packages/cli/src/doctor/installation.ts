import { existsSync } from "node:fs";
import { lackOfSpace } from "#bus/free-space";
import { messageOf, type Stop } from "#protocol";
import { describeStop } from "../commands/policy/stops.ts";
import { Gateway } from "../gateway-client.ts";
import { findRunning } from "../local/running.ts";
import { stateDir } from "../state-folder.ts";
import type { Finding } from "./check.ts";

const READY_WITHIN_MS = 5000;

export async function checkDisk(): Promise<Finding[]> {
  const lack = existsSync(stateDir()) && lackOfSpace(stateDir(), "Free some space.");
  return lack ? [{ name: "disk", status: "fail", message: lack.message }] : [];
}

export async function checkRunning(): Promise<Finding[]> {
  const running = await findRunning(stateDir());
  const { status, message } = running
    ? await standingOf(running.httpUrl)
    : ({ status: "ok", message: "Not running; `holdpoint up` starts it." } as const);
  const shared =
    "What an agent runs unconfined as this user can reach the operator's tokens, and only the guard.tamper rule " +
    "stands in its way. Use a hook with Contain on, the executor, or another user.";
  return [
    { name: "holdpoint", status, message: `${message} Its state folder is ${stateDir()}.` },
    { name: "separation", status: "warn", message: shared },
  ];
}

/** A process that lives need not be one that works. */
async function standingOf(url: string): Promise<Omit<Finding, "name">> {
  const next = "Its logs/holdpoint.log says why.";
  try {
    const answer = await fetch(`${url}/readyz`, { signal: AbortSignal.timeout(READY_WITHIN_MS) });
    const { services } = (await answer.json()) as { services: Record<string, boolean> };
    const unready = Object.keys(services).filter((name) => !services[name]);
    if (unready.length > 0)
      return { status: "fail", message: `At ${url}, but not ready: ${unready.join(", ")}. ${next}` };
  } catch (error) {
    return { status: "fail", message: `Its process lives, but ${url} does not answer (${messageOf(error)}). ${next}` };
  }
  const stops = await Gateway.as("operator")
    .then((gateway) => gateway.json<Stop[]>("GET", "/v1/stops"))
    .catch(messageOf);
  if (typeof stops === "string") {
    const mend = "Save an operator's token as tokens/operator, or remove that file and restart, for the first one.";
    return {
      status: "warn",
      message: `Running at ${url}, but \`holdpoint stop\` would not work here: ${stops} ${mend}`,
    };
  }
  const stop = stops.find(({ agent, group }) => agent === undefined && group === undefined);
  if (!stop) return { status: "ok", message: `Running at ${url}.` };
  return { status: "warn", message: `Running at ${url}. ${describeStop(stop).replace(/\s*\n\s*/g, " ")}.` };
}
