// The SDK's stdio transports write each message anew. These pass on its text.
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import type { Readable, Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import type { JSONRPCMessage, Transport } from "@modelcontextprotocol/server";
import { BoundedLines, type Taken } from "#protocol";
import { MESSAGE_LIMIT } from "./messages.ts";
import { messageText, readMessage, textWithinLimits } from "./source.ts";

const EXIT_MS = 2000;

abstract class LineTransport implements Transport {
  onmessage?: (message: JSONRPCMessage) => void;
  onerror?: (error: Error) => void;
  onclose?: () => void;
  #output?: Writable;

  abstract start(): Promise<void>;
  abstract close(): Promise<void>;

  send(message: JSONRPCMessage): Promise<void> {
    return new Promise((resolve, reject) => {
      if (!this.#output) throw new Error("It has not started.");
      this.#output.write(`${messageText(message)}\n`, (error) => (error ? reject(error) : resolve()));
    });
  }

  protected attach(input: Readable, output: Writable): void {
    const fail = (error: Error): void => {
      this.onerror?.(error);
      void this.close();
    };
    this.#output = output.on("error", fail);
    const lines = new BoundedLines(MESSAGE_LIMIT);
    input.on("error", fail).on("data", (chunk: Buffer) => {
      for (const line of lines.add(chunk)) this.#take(line);
    });
  }

  #take(line: Taken): void {
    try {
      this.onmessage?.(readMessage(textWithinLimits(line).replace(/\r$/, "")));
    } catch (error) {
      // Some servers print their logs among their messages.
      if (error instanceof SyntaxError) return;
      this.onerror?.(line.excess ?? new Error("Dropped a line that is not a JSON-RPC message."));
    }
  }
}

/** The client that started this process. */
export class OwnStdio extends LineTransport {
  async start(): Promise<void> {
    this.attach(process.stdin, process.stdout);
    process.stdin.once("close", () => this.onclose?.()).once("end", () => this.onclose?.());
  }

  async close(): Promise<void> {
    process.stdin.destroy();
    this.onclose?.();
  }
}

/** A server that runs as a child process. */
export class ServerProcess extends LineTransport {
  readonly #command: string[];
  readonly #env: NodeJS.ProcessEnv;
  #running?: { child: ChildProcess; ended: Promise<unknown> };

  constructor(command: string[], env: NodeJS.ProcessEnv) {
    super();
    this.#command = command;
    this.#env = env;
  }

  async start(): Promise<void> {
    const [program = "", ...args] = this.#command;
    const child = spawn(program, args, { env: this.#env, stdio: ["pipe", "pipe", "inherit"] });
    const ended = new Promise((resolve) => child.once("close", resolve)).then(() => this.onclose?.());
    this.#running = { child, ended };
    child.on("error", (error) => this.onerror?.(error));
    this.attach(child.stdout, child.stdin);
    await once(child, "spawn");
  }

  /** Asks it to leave by closing its input, then by ever stronger signals. */
  async close(): Promise<void> {
    if (!this.#running) return;
    const { child, ended } = this.#running;
    this.#running = undefined;
    child.stdin?.end();
    for (const signal of ["SIGTERM", "SIGKILL"] as const) {
      await Promise.race([ended, sleep(EXIT_MS, undefined, { ref: false })]);
      child.kill(signal);
    }
  }
}
