// A small MCP server for the executor's tests.
import { McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

serveStdio(() => {
  const server = new McpServer({ name: "notes", version: "1" });
  server.registerTool("get_note", { inputSchema: z.object({ title: z.string() }) }, ({ title }) => ({
    content: [{ type: "text", text: `${title}, read with ${process.env.NOTES_TOKEN}` }],
    isError: title === "missing",
  }));
  return server;
});
