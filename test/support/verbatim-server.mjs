// An MCP server that works on text, as one in a language with 64-bit numbers would. It notes each call in a file.
import { appendFileSync } from "node:fs";
import { createInterface } from "node:readline";

export const RESULT = String.raw`{ "structuredContent": {"9": 1.0, "1": 9876543210987654321, "e": "\u00e9"}, "content": [] }`;

const RESULTS = {
  initialize: '{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"rows","version":"1"}}',
  "tools/list": '{"tools":[{"name":"get_row","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true}}]}',
  "tools/call": RESULT,
};

export function answer(line, log) {
  const { method, id } = JSON.parse(line);
  if (id === undefined) return undefined;
  if (method === "tools/call") appendFileSync(log, `${line}\n`);
  const outcome = RESULTS[method]
    ? `"result":${RESULTS[method]}`
    : '"error":{"code":-32601,"message":"No such method"}';
  return `{"id":${/"id": ?("[^"]*"|\d+)/.exec(line)[1]},"jsonrpc":"2.0",${outcome}}`;
}

if (process.argv[2] === "stdio") {
  for await (const line of createInterface(process.stdin)) {
    const reply = answer(line, process.argv[3]);
    if (reply) console.log(reply);
  }
}
