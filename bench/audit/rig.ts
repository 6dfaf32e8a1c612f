import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { pino } from "pino";
import { auditCall, Bus, callAtLength, connectNats, eventsQueue, provision, streamOf } from "#bus";
import { AUDIT_QUESTIONS, type AuditQuestion } from "#protocol";
import { freePort } from "../../packages/cli/src/local/ports.ts";
import { loadRootSecrets } from "../../packages/cli/src/local/root-secrets.ts";
import { obtainProgram } from "../../packages/cli/src/programs/obtain.ts";

/** A real NATS server and `holdpoint serve` processes on a scratch folder, with no other service. */
export class Rig {
  readonly folder: string;
  readonly stateDir: string;
  readonly env: Record<string, string> = {};
  readonly #children: ChildProcess[] = [];
  bus!: Bus;

  private constructor(folder: string) {
    this.folder = folder;
    this.stateDir = join(folder, "state");
  }

  static async start(folder = mkdtempSync(join(tmpdir(), "holdpoint-audit-"))): Promise<Rig> {
    const rig = new Rig(folder);
    await loadRootSecrets(rig.stateDir);
    const port = String(await freePort());
    Object.assign(rig.env, { HOLDPOINT_DIR: rig.stateDir, HOLDPOINT_NATS_URL: `nats://127.0.0.1:${port}` });
    const options = ["--jetstream", "--addr", "127.0.0.1", "--port", port, "--store_dir", join(folder, "nats")];
    await ready(rig.#spawn(await obtainProgram("nats-server"), options), /Server is ready/);
    const connection = await connectNats(rig.env, "gateway", "");
    await provision(connection, {});
    rig.bus = await Bus.over(connection, "gateway", pino({ level: "silent" }));
    return rig;
  }

  #spawn(program: string, args: string[], env: Record<string, string> = {}): ChildProcess {
    const child = spawn(program, args, { cwd: this.folder, env: { PATH: process.env.PATH, ...this.env, ...env } });
    this.#children.unshift(child);
    return child;
  }

  async serve(service: string, env?: Record<string, string>): Promise<ChildProcess> {
    const child = this.#spawn(process.execPath, [resolve("dist/holdpoint.js"), "serve", service], env);
    await ready(child, /service is ready/);
    return child;
  }

  async backlog(): Promise<number> {
    return (await this.bus.manager.streams.info(streamOf(eventsQueue))).state.messages;
  }

  /** Asks as the gateway does. Of a streamed answer, returns the last line. */
  async ask<Reply>(name: AuditQuestion, given: object = {}): Promise<Reply> {
    const params = AUDIT_QUESTIONS[name].params.parse(given);
    const lines = await text(Readable.from(callAtLength(this.bus, auditCall, { name, params })));
    return JSON.parse(lines.trimEnd().split("\n").at(-1) ?? "");
  }

  async stop({ keepFolder = false } = {}): Promise<void> {
    await this.bus.lifetime.stop();
    for (const child of this.#children) await end(child, "SIGKILL");
    if (!keepFolder) rmSync(this.folder, { recursive: true, force: true });
  }
}

export async function end(child: ChildProcess, signal: NodeJS.Signals): Promise<void> {
  if (child.exitCode !== null || child.signalCode !== null) return;
  child.kill(signal);
  await once(child, "exit");
}

function ready(child: ChildProcess, pattern: RegExp): Promise<void> {
  let output = "";
  return new Promise((resolve, reject) => {
    const read = (chunk: Buffer): void => {
      output = (output + chunk).slice(-10_000);
      if (pattern.test(output)) resolve();
    };
    child.stdout?.on("data", read);
    child.stderr?.on("data", read);
    child.on("close", () => reject(new Error(`It ended before it was ready:\n${output}`)));
  });
}
