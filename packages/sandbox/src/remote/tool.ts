import type { ChildProcess } from "node:child_process";
import type { Transport } from "@modelcontextprotocol/client";
import { type ActionOf, withExactNumbers } from "#protocol";
import type { Variables } from "../contain/environment.ts";
import type { Ran, Run } from "../job.ts";
import { bounded } from "./bounded.ts";

export interface ToolRun extends Run {
  server: { command?: string[]; url?: string };
  credentials: { variables: Variables; headers: Variables };
}

/** Calls one tool on a connection of its own, so that no state passes between agents. */
export function runTool(action: ActionOf<"tool">, run: ToolRun): Promise<Ran> {
  return bounded(run, async (print, signal) => {
    const { Client } = await import("@modelcontextprotocol/client");
    const client = new Client({ name: "holdpoint", version: "1" }, { versionNegotiation: { mode: "auto" } });
    const options = { signal, timeout: run.limits.seconds * 1000 + 1000 };
    try {
      await client.connect(await transportFor(run), options);
      const { content, structuredContent, isError } = await client.callTool(
        { name: action.name, arguments: action.arguments },
        options,
      );
      const parts = content.map((part) => (part.type === "text" ? part.text : JSON.stringify(part)));
      const text = parts.length > 0 || !structuredContent ? parts.join("\n") : JSON.stringify(structuredContent);
      print(isError ? "stderr" : "stdout", text);
      return isError ? 1 : 0;
    } finally {
      await client.close();
    }
  });
}

async function transportFor({ server, credentials }: ToolRun): Promise<Transport> {
  if (server.url) {
    const { StreamableHTTPClientTransport } = await import("@modelcontextprotocol/client");
    const requestInit = { headers: credentials.headers, redirect: "error" } as const;
    const fetchExactly = (url: string | URL, init?: RequestInit): Promise<Response> =>
      fetch(url, typeof init?.body === "string" ? { ...init, body: withExactNumbers(init.body) } : init);
    return new StreamableHTTPClientTransport(new URL(server.url), { requestInit, fetch: fetchExactly });
  }
  const { StdioClientTransport } = await import("@modelcontextprotocol/client/stdio");
  const [command = "", ...args] = server.command ?? [];
  // It starts outside the workspace, where an agent could have left a program or a config for it to find.
  const transport = new StdioClientTransport({ command, args, env: credentials.variables, cwd: "/", stderr: "ignore" });
  // The SDK has no way to write a number exactly, and finds a server's era only through its own class.
  transport.send = async (message) => {
    const child: ChildProcess | undefined = Reflect.get(transport, "_process");
    if (!child?.stdin) throw new Error("The tool's server has ended.");
    child.stdin.write(`${withExactNumbers(JSON.stringify(message))}\n`);
  };
  return transport;
}
