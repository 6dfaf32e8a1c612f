import type { Headers } from "./headers.ts";

export interface Message {
  method: string;
  /** With its query. */
  path: string;
  headers: Headers;
  body?: Buffer;
}

export interface Reply {
  status: number;
  type?: string;
  body: Buffer;
}

/** Sends a request to the server of the one that was taken. It is judged and recorded like any other. */
export type Send = (message: Message) => Promise<Reply>;

/** Answers some of a command's requests in the server's place, as a preview does with writes. */
export interface Interceptor {
  takes(method: string, url: URL): boolean;
  answer(request: Message & { url: URL }, send: Send): Promise<Reply>;
  /** It must see every write, so no connection may be opened whose content cannot be read. */
  readonly needsToRead?: boolean;
}

export const plainReply = (status: number, text: string): Reply => ({
  status,
  type: "text/plain; charset=utf-8",
  body: Buffer.from(`Holdpoint: ${text}\n`),
});
