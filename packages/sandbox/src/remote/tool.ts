import type { Transport } from "@modelcontextprotocol/client";
import type { ActionOf } from "#protocol";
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
    return new StreamableHTTPClientTransport(new URL(server.url), { requestInit });
  }
  const { StdioClientTransport } = await import("@modelcontextprotocol/client/stdio");
  const [command = "", ...args] = server.command ?? [];
  // It starts outside the workspace, where an agent could have left a program or a config for it to find.
  return new StdioClientTransport({ command, args, env: credentials.variables, cwd: "/", stderr: "ignore" });
}
