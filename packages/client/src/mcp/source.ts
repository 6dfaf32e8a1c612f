// A message is passed on as the text in which it came. Writing it again would change numbers, escapes and key order.
import { type JSONRPCMessage, parseJSONRPCMessage } from "@modelcontextprotocol/server";
import { findNodeAtLocation, parseTree } from "jsonc-parser";
import { heldNumber, type JsonPath, parseExactly, repeatsKey, type Taken, valueAt, withExactNumbers } from "#protocol";
import { failure, OVER_LIMIT, SUBSCRIPTION_KEY } from "./messages.ts";

const ARGUMENTS = ["params", "arguments"];
/** Where a message names a request. */
const IDS: JsonPath[] = [
  ["id"],
  ["params", "requestId"],
  ["params", "progressToken"],
  ["params", "_meta", "progressToken"],
  ["params", "_meta", SUBSCRIPTION_KEY],
  ["result", "_meta", SUBSCRIPTION_KEY],
];
/** The SDK takes no id beyond 2^53, so within the proxy such an id is this and its digits. */
const LARGE_ID = "\0number:";

const sources = new WeakMap<JSONRPCMessage, string>();

function idText(id: unknown): string {
  const digits =
    typeof id === "string" && id.startsWith(LARGE_ID) ? heldNumber({ $number: id.slice(LARGE_ID.length) }) : undefined;
  return digits ?? JSON.stringify(id);
}

function replaceAt(text: string, path: JsonPath, replacement: string): string {
  const tree = parseTree(text);
  const node = tree && findNodeAtLocation(tree, [...path]);
  return node ? text.slice(0, node.offset) + replacement + text.slice(node.offset + node.length) : text;
}

/** Throws if the text is not one JSON-RPC message. */
export function readMessage(given: string): JSONRPCMessage {
  // Readers disagree on which of two equal keys counts, so only the one that was read here goes on.
  const whole = repeatsKey(given, JSON.parse(given)) ? withExactNumbers(JSON.stringify(parseExactly(given))) : given;
  // In JSON a line break is only spacing, but on stdio it would start another message.
  const text = whole.replace(/[\r\n]/g, " ");
  const message = parseExactly(text, [ARGUMENTS, ...IDS]) as JSONRPCMessage;
  for (const path of IDS) {
    const digits = heldNumber(valueAt(message, path));
    if (digits) Reflect.set(Object(valueAt(message, path.slice(0, -1))), path.at(-1) ?? "", LARGE_ID + digits);
  }
  parseJSONRPCMessage(message);
  sources.set(message, text);
  return message;
}

/** The message's text. For one over a limit, that of a message which gets whoever waits for it an error. */
export function textWithinLimits({ text, excess }: Taken): string {
  if (!excess) return text;
  let message: JSONRPCMessage;
  try {
    message = readMessage(text);
  } catch {
    throw excess;
  }
  const id = "id" in message ? message.id : undefined;
  if ("method" in message)
    return messageText({
      jsonrpc: "2.0",
      ...(id !== undefined && { id }),
      method: OVER_LIMIT,
      params: { why: excess.message },
    });
  if (id === undefined) throw excess;
  return messageText(failure(id, `The request was answered, but Holdpoint dropped the answer. ${excess.message}`));
}

/** One line: the text that the message came as, or for one of the proxy's own, its JSON. */
export function messageText(message: JSONRPCMessage): string {
  const source = sources.get(message);
  if (source !== undefined) return source;
  return "id" in message ? replaceAt(JSON.stringify(message), ["id"], idText(message.id)) : JSON.stringify(message);
}

/** The same message, with another id at the path if it has one there. */
export function withId<Message extends JSONRPCMessage>(message: Message, path: JsonPath, id: unknown): Message {
  if (valueAt(message, path) === undefined || id === undefined) return message;
  return readMessage(replaceAt(messageText(message), path, idText(id))) as Message;
}

/** Why a server could take a call for another than the one that is judged, if it could. */
export function ambiguityIn(call: JSONRPCMessage): string | undefined {
  const { params = {} } = JSON.parse(messageText(call));
  // Go's JSON reader matches keys in any case, and takes "ſ" for "s".
  const alias = Object.keys(params).find((key) => /^(?:name|arguments)$/iu.test(key) && !/^[a-z]+$/.test(key));
  if (alias) return `The call has a field "${alias}". Spell it in lower case, once.`;
  const written = JSON.stringify(params.arguments ?? {});
  return withExactNumbers(written) === written
    ? undefined
    : 'An argument is an object with the key "$number". Send the number itself.';
}
