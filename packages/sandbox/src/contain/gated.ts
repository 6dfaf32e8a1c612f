// Puts the gate in front of an action in the executor.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "#protocol";
import { type Gate, openGate } from "../gate/gate.ts";
import { Namespace } from "../gate/namespace.ts";
import type { Prepared } from "../prepared.ts";
import type { Mount } from "./mounts.ts";

const MOST_UNREAD = 1000;
/** Servers whose TLS a command's client would not let the gate read, for the next time that it runs. */
const unreadServers = new Set<string>();

export interface Gated {
  gate?: Gate;
  /** What the gate has to tell the agent. */
  notes: string[];
}

/** Without a gate an action has no network. One that says it needs some is then not run at all. */
export async function gateFor(
  { job, support, keepsState }: Prepared,
  home: string,
  env: NodeJS.ProcessEnv,
): Promise<Gated> {
  const { action, effects, network, credentials, workspace, cwd, owner } = job;
  const command = action.kind === "shell" ? action.command : "";
  const notes: string[] = [];
  const keyFor = (server: string): string => [owner, network.summary, server].join("\0");
  if (unreadServers.size > MOST_UNREAD) unreadServers.clear();
  const isRehearsal = network.run === "rehearsal";
  try {
    const gate = await openGate(Namespace.open(support.bwrap, keepsState), {
      ...{
        ...network,
        home,
        env,
        folders: [workspace, cwd],
        brokered: credentials.brokered,
        servers: credentials.servers,
      },
      allowed: { command, effects: isRehearsal ? effects.map((effect) => ({ ...effect, network: false })) : effects },
      unread: {
        has: (server) => unreadServers.has(keyFor(server)),
        add: (server) => unreadServers.add(keyFor(server)),
      },
      say: (note) => notes.push(note),
    });
    return { gate, notes };
  } catch (error) {
    if (effects.some((effect) => effect.network)) throw error;
    return { notes: [`It had no network. ${messageOf(error)}`] };
  }
}

/** Files that exist only in the sandbox. `folder` takes their content. */
export function mountsOf(files: Record<string, string | Buffer>, folder: string): Mount[] {
  return Object.entries(files).map(([path, content], index): Mount => {
    const source = join(folder, String(index));
    mkdirSync(folder, { recursive: true });
    writeFileSync(source, content);
    return { type: "read", path, source };
  });
}
