import { isObject } from "../state.ts";
import { hasChanged, type Pin, pinOf, type ToolDefinition } from "./pins.ts";

/** A server of the newer era announces changes only to clients that ask, so what we know also ages. */
const FRESH_MS = 30_000;
const MOST_PAGES = 100;

export type ListTools = (cursor?: string) => Promise<Record<string, unknown>>;

export interface Entry {
  annotations?: Record<string, unknown>;
  inputSchema: unknown;
  pin: Pin;
}

/** The tools of one server, as its listings have described them. */
export class Catalogue {
  readonly #pinFor: (tool: ToolDefinition) => Pin;
  readonly #tools = new Map<string, Entry & { seenAt: number }>();

  /** `identity` tells this server from others: its command line or its URL. */
  constructor(state: string, identity: string) {
    this.#pinFor = (tool) => pinOf(state, identity, tool);
  }

  /** Takes in one page of a listing. */
  learn({ tools }: Record<string, unknown>): void {
    for (const tool of Array.isArray(tools) ? tools : []) {
      if (!isObject(tool) || typeof tool.name !== "string") continue;
      const pin = this.#pinFor({ ...tool, name: tool.name });
      if (this.#tools.get(tool.name)?.pin.hash !== pin.hash) hasChanged(pin);
      this.#tools.set(tool.name, {
        pin,
        inputSchema: tool.inputSchema,
        annotations: isObject(tool.annotations) ? tool.annotations : undefined,
        seenAt: Date.now(),
      });
    }
  }

  schemaOf(name: unknown): unknown {
    return this.#tools.get(String(name))?.inputSchema;
  }

  expire(): void {
    for (const entry of this.#tools.values()) entry.seenAt = 0;
  }

  /** A tool that has left the listing keeps its last definition. Throws if the server cannot list its tools. */
  async find(name: string, list: ListTools): Promise<Entry | undefined> {
    const isFresh = (): boolean => Date.now() - (this.#tools.get(name)?.seenAt ?? 0) < FRESH_MS;
    let cursor: string | undefined;
    for (let page = 0; !isFresh() && page < MOST_PAGES && (page === 0 || cursor !== undefined); page++) {
      const listing = await list(cursor);
      this.learn(listing);
      cursor = typeof listing.nextCursor === "string" ? listing.nextCursor : undefined;
    }
    return this.#tools.get(name);
  }
}
