import { join } from "node:path";
import { canonicalJson, sha256 } from "#protocol";
import { readRecord, writeRecord } from "../state.ts";

export interface ToolDefinition {
  name: string;
  annotations?: Record<string, unknown>;
}

/** A tool's definition as it was first seen, or last accepted. One file each, so that proxies never overwrite another's. */
export interface Pin {
  path: string;
  tool: string;
  hash: string;
}

export function pinOf(state: string, server: string, tool: ToolDefinition): Pin {
  const path = join(state, "mcp", `${sha256(JSON.stringify([server, tool.name]))}.json`);
  return { path, tool: tool.name, hash: sha256(canonicalJson(tool)) };
}

export function acceptPin({ path, tool, hash }: Pin): void {
  writeRecord(path, { tool, hash });
}

/** Whether the definition differs from the pinned one. A tool seen for the first time is pinned. */
export function hasChanged(pin: Pin): boolean {
  const pinned = readRecord<{ hash: string }>(pin.path)?.hash;
  if (pinned === undefined) acceptPin(pin);
  return pinned !== undefined && pinned !== pin.hash;
}
