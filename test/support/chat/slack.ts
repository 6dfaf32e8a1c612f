import { createHmac, randomUUID } from "node:crypto";
import { type WebSocket, WebSocketServer } from "ws";
import { type Answer, eventually, post, type Received, StandIn } from "./stand-in.ts";

const BOT_TOKEN = "xoxb-stand-in";
const APP_TOKEN = "xapp-stand-in";
const SIGNING_SECRET = "stand-in-signing-secret";
/** On a busy machine Holdpoint may say this, and people then wait or try again. */
const SLOW = "slow just now";

function nodesOf(value) {
  return typeof value === "object" && value !== null ? [value, ...Object.values(value).flatMap(nodesOf)] : [];
}

/** What a reader sees of a message or dialog. */
export function shown({ blocks }) {
  const words = (node) => (node.type === "user" ? `@${node.user_id}` : typeof node.text === "string" ? node.text : "");
  return blocks.map((block) => nodesOf(block).map(words).join("")).join("\n");
}

export function buttonsOf({ blocks }) {
  return nodesOf(blocks).filter(({ type }) => type === "button");
}

/** Slack's documented limits. */
function breaksLimits(blocks, most: number) {
  const tooLong = ({ type, text, value, initial_value: initial }) =>
    (typeof text === "string" && (text === "" || text.length > 3000)) ||
    (type === "button" && (text.text.length > 75 || value.length > 2000)) ||
    initial?.length > 3000;
  return blocks.length > most || nodesOf(blocks).some(tooLong);
}

const refusal = (error: string): Answer => ({ body: { ok: false, error } });

/** Slack's Web API and Socket Mode, and the people who use Slack. */
export class SlackStandIn extends StandIn {
  readonly messages = [];
  readonly whispers = [];
  readonly views = new Map();
  readonly sockets = new WebSocketServer({ server: this.server });
  /** Where Holdpoint's gateway is. */
  gateway: string;
  transport: "http" | "socket" = "http";
  connections = 0;
  #acks = new Map();
  #socket?: WebSocket;
  #clock = 0;

  constructor() {
    super();
    this.sockets.on("connection", (socket) => {
      this.#socket = socket;
      this.connections++;
      socket.on("message", (data) => {
        const { envelope_id: id, payload } = JSON.parse(data.toString());
        this.#acks.set(id, { status: 200, body: payload });
      });
      socket.send(JSON.stringify({ type: "hello" }));
    });
  }

  get env() {
    return {
      HOLDPOINT_SLACK_API_URL: `${this.url}/api`,
      HOLDPOINT_SLACK_BOT_TOKEN: BOT_TOKEN,
      HOLDPOINT_SLACK_APP_TOKEN: APP_TOKEN,
      HOLDPOINT_SLACK_SIGNING_SECRET: SIGNING_SECRET,
    };
  }

  protected answer({ path, headers, raw }: Received): Answer {
    const method = path.replace("/api/", "");
    const opening = method === "apps.connections.open";
    if (headers.authorization !== `Bearer ${opening ? APP_TOKEN : BOT_TOKEN}`) return refusal("invalid_auth");
    if (opening) return { body: { ok: true, url: this.url.replace("http", "ws") } };
    const form = Object.fromEntries(new URLSearchParams(raw));
    if (method === "views.open") {
      const view = { ...JSON.parse(form.view), id: randomUUID() };
      if (breaksLimits(view.blocks, 100) || view.title.text.length > 24) return refusal("invalid_arguments");
      this.views.set(form.trigger_id, view);
      return { body: { ok: true, view } };
    }
    if (method === "views.update") {
      const view = [...this.views.values()].find(({ id }) => id === form.view_id);
      return view ? { body: { ok: true, view: Object.assign(view, JSON.parse(form.view)) } } : refusal("not_found");
    }
    const message = { ...form, blocks: JSON.parse(form.blocks) };
    return breaksLimits(message.blocks, 50) ? refusal("invalid_blocks") : this.#chat(method, message);
  }

  #chat(method: string, message): Answer {
    if (method === "chat.postEphemeral") this.whispers.push(message);
    else if (method === "chat.postMessage") {
      // A message to a user lands in the direct-message channel with them.
      Object.assign(message, { channel: message.channel.replace(/^U/, "D"), ts: this.#timestamp() });
      this.messages.push(message);
    } else {
      const known = this.messages.find(({ channel, ts }) => channel === message.channel && ts === message.ts);
      if (method !== "chat.update" || !known) return refusal("message_not_found");
      Object.assign(known, message);
    }
    return { body: { ok: true, channel: message.channel, ts: message.ts } };
  }

  #timestamp() {
    return `${Math.floor(Date.now() / 1000)}.${String(++this.#clock).padStart(6, "0")}`;
  }

  holding(text: string) {
    return this.messages.filter((message) => shown(message).includes(text));
  }

  message(text: string) {
    return eventually(() => this.holding(text)[0]);
  }

  /** The message that now offers buttons for a request. */
  card(id: string) {
    return eventually(() => this.holding(`Request: ${id}\n`).findLast((message) => buttonsOf(message).length > 0));
  }

  /** Takes the next message that only this user sees. */
  async whisperTo(user: string) {
    const whisper = await eventually(() => this.whispers.find((each) => each.user === user));
    this.whispers.splice(this.whispers.indexOf(whisper), 1);
    return shown(whisper);
  }

  sendSigned(body: string, { secret = SIGNING_SECRET, ageSeconds = 0, headers = {} } = {}) {
    const timestamp = String(Math.floor(Date.now() / 1000) - ageSeconds);
    return post(`${this.gateway}/v1/chat/slack`, body, {
      "content-type": body.startsWith("{") ? "application/json" : "application/x-www-form-urlencoded",
      "x-slack-request-timestamp": timestamp,
      "x-slack-signature": `v0=${createHmac("sha256", secret).update(`v0:${timestamp}:${body}`).digest("hex")}`,
      ...headers,
    });
  }

  async send(type: "events_api" | "interactive" | "slash_commands", payload, options?) {
    if (this.transport === "socket") {
      const id = randomUUID();
      await eventually(() => this.#socket?.readyState === 1);
      this.#socket.send(JSON.stringify({ type, envelope_id: id, payload }));
      return eventually(() => this.#acks.get(id));
    }
    if (type === "events_api") return this.sendSigned(JSON.stringify(payload), options);
    const form = type === "interactive" ? { payload: JSON.stringify(payload) } : payload;
    return this.sendSigned(new URLSearchParams(form).toString(), options);
  }

  /** Returns the dialog that the click opened, if it opened one, once it has loaded. */
  async click(user: string, message, name: string, options?) {
    const trigger = randomUUID();
    const { action_id, value } = buttonsOf(message).find((button) => button.action_id === name);
    const payload = {
      type: "block_actions",
      user: { id: user },
      channel: { id: message.channel },
      trigger_id: trigger,
      actions: [{ type: "button", action_id, value }],
    };
    const { status } = await this.send("interactive", payload, options);
    if (status !== 200 || name === "approve") return { status };
    const view = await eventually(() => this.views.get(trigger));
    if (!options?.isImpatient) await eventually(() => shown(view) !== "Loading…");
    return { status, view };
  }

  async submit(user: string, view, answers: Record<string, string> = {}, { isImpatient = false } = {}) {
    const inputs = view.blocks.filter(({ type }) => type === "input");
    const values = inputs.map(({ block_id: name, element: { type, action_id, initial_value: initial } }) => {
      const value = answers[name] ?? initial ?? null;
      return [name, { [action_id]: type === "radio_buttons" ? { type, selected_option: { value } } : { type, value } }];
    });
    const state = { values: Object.fromEntries(values) };
    const payload = { type: "view_submission", user: { id: user }, view: { ...view, state } };
    const { body } = await this.send("interactive", payload);
    return !isImpatient && body?.errors?.note?.includes(SLOW) ? this.submit(user, view, answers) : body;
  }

  event(event: object) {
    return { type: "event_callback", event_id: randomUUID(), event };
  }

  react(user: string, { channel, ts }, reaction: string) {
    const item = { type: "message", channel, ts };
    return this.send("events_api", this.event({ type: "reaction_added", user, reaction, item }));
  }

  mention(user: string, text: string) {
    return this.event({ type: "app_mention", user, channel: "COPS", ts: this.#timestamp(), text: `<@UBOT> ${text}` });
  }

  /** Mentions the app. Returns a function that finds a reply in that thread. */
  async say(user: string, text: string, event = this.mention(user, text)) {
    await this.send("events_api", event);
    return (words: string) =>
      eventually(() => this.holding(words).find(({ thread_ts }) => thread_ts === event.event.ts));
  }

  async command(user: string, text: string, { isImpatient = false } = {}) {
    const before = this.messages.length;
    const payload = { command: "/holdpoint", text, user_id: user, channel_id: "COPS", trigger_id: randomUUID() };
    const reply = shown((await this.send("slash_commands", payload)).body);
    if (isImpatient || !reply.includes(SLOW)) return reply;
    return shown(
      await eventually(() => this.messages.slice(before).find(({ channel }) => channel === user.replace(/^U/, "D"))),
    );
  }

  dropSockets() {
    for (const socket of this.sockets.clients) socket.terminate();
  }

  override close() {
    this.dropSockets();
    super.close();
  }
}
