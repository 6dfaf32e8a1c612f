import { pageAfter } from "#effects";
import { findWorkspace } from "#facts";
import { type Action, MAX_HOOK_INPUT_BYTES, messageOf, takeWhole, visible } from "#protocol";
import type { Outcome } from "../client.ts";
import { openJudge } from "../local/judge.ts";
import { notePage, sessionView } from "../local/session-view.ts";
import { worktreesFor } from "../local/worktrees.ts";
import { openClient, usesServer } from "../open-client.ts";
import { parseObject } from "../state.ts";
import { actionsOf } from "./actions.ts";
import type { Caller } from "./caller.ts";
import { malformed, optionalText } from "./fields.ts";
import { contextOf, denial, gateCall, reviewCall } from "./gate.ts";
import { isLeftToOtherHook, optionsFor } from "./guests.ts";
import type { Afterword, Answer, Call, Fields, Host } from "./host.ts";
import { HOSTS } from "./hosts.ts";
import { CallLayers } from "./layers.ts";
import { addedFolders, rememberCall, rememberFolder, takeCall } from "./memory.ts";
import type { HookOptions } from "./options.ts";
import { runnerOf } from "./runner.ts";

/** Enough to ride out a hiccup, and short enough that a server which is down shows at once. */
const RETRY_SECONDS = 1;

export const CANARY_SESSION = "holdpoint-doctor";

function clientFor(
  options: HookOptions,
  { session }: Call,
  hostAsks = false,
  [first]: Action[] = [],
): ReturnType<typeof openClient> {
  // `doctor` needs a harmless action that every policy blocks, so its proposal allows itself no tool.
  const defaults = { session, allowed_tools: session === CANARY_SESSION ? [] : undefined };
  return openClient({ ...options, hostAsks }, options.host, {
    retrySeconds: RETRY_SECONDS,
    defaults,
    sessionView: sessionView(
      { state: options.state, agent: options.host, session },
      first?.kind === "tool" ? first.server : undefined,
    ),
  });
}

async function foldersOf(options: HookOptions, call: Call, message: Fields, caller: Caller): Promise<string[]> {
  const { state, host } = options;
  const worktrees = await worktreesFor(state, await findWorkspace(call.project), call.cwd, call.input);
  return [...worktrees, ...(await HOSTS[host].folders(call, message, caller)), ...addedFolders(state, call.session)];
}

/** A server gives no verdict without opening a proposal, so there the hook has no opinion. */
async function review(options: HookOptions, call: Call, message: Fields, caller: Caller): Promise<Answer> {
  if (usesServer(options)) return { say: "pass" };
  const judge = await openJudge({ ...options, agent: options.host });
  const actions = await actionsOf(HOSTS[options.host], call, message);
  return reviewCall(judge, call, actions, await foldersOf(options, call, message, caller));
}

async function before(
  options: HookOptions,
  call: Call,
  message: Fields,
  caller: Caller,
  signal?: AbortSignal,
): Promise<Answer> {
  const actions = await actionsOf(HOSTS[options.host], call, message);
  if (actions.length === 0) return { say: "pass" };
  const folders = await foldersOf(options, call, message, caller);
  const canAsk = call.canAsk && !usesServer(options);
  // Leaving the host's own sandbox is for the person to agree to.
  const autoApprove = options.autoApprove && !call.input.dangerouslyDisableSandbox;
  const { client, judge } = await clientFor(options, call, canAsk, actions);
  const { workspace = call.project, folders: fit = [] } = await contextOf(call, folders);
  const layers = new CallLayers({
    runner: runnerOf(options, call, caller),
    call,
    actions,
    workspace,
    folders: fit,
    judge,
    canAsk,
  });
  const terms = { folders, canAsk, autoApprove, waitSeconds: options.waitSeconds, signal, layers };
  const { answer, id } = await gateCall(client, call, actions, terms);
  if (id) rememberCall(options.state, call.key, layers.noteFor(id));
  return answer;
}

/** Remembers which page a browser shows, since a click does not say. A call that failed may have left it anywhere. */
function followPage(
  { state, host }: HookOptions,
  call: Call,
  { exitCode, output = "" }: Outcome,
  message: Fields,
): void {
  const [action] = /^mcp|^MCP/.test(call.tool) || message.mcp_context ? HOSTS[host].actions(call, message) : [];
  const page = action?.kind === "tool" && pageAfter(action, exitCode === 0 ? output : "");
  if (page) notePage({ state, agent: host, session: call.session }, action.server, page);
}

export interface Response {
  output?: object;
  /** A failure after the tool has run, when nothing is left to deny. */
  warning?: string;
}

/** A host's message: its text, or the bytes of one that is over the limit. */
export type Input = string | AsyncIterable<Uint8Array>;

/** Masking takes time for each value, and a host shows the response as it is if its hook is late. */
const INPUT_LIMIT = { what: "hook's input", bytes: MAX_HOOK_INPUT_BYTES, values: 1_000_000 };

const responseIn = (message: Fields, { responseField = "tool_response" }: Host): unknown => message[responseField];

/** A response that is over a limit cannot be searched for secrets, so the model gets its outline in its place. */
function outlined(host: Host, { masked, notice }: Afterword, message: Fields, excess: Error): Afterword {
  const shown = masked ?? responseIn(message, host);
  if (!host.takesMaskedOutput || shown === undefined) return { notice };
  const why = `Holdpoint has left out most of this result, which it could not search for secrets. ${excess.message}`;
  return { masked: shown, isOutline: true, notice: [why, notice].filter(Boolean).join("\n") };
}

async function after(
  options: HookOptions,
  { call, outcome }: { call: Call; outcome: Outcome },
  message: Fields,
  caller: Caller,
  excess?: Error,
): Promise<Response> {
  const host = HOSTS[options.host];
  followPage(options, call, outcome, message);
  const { failures, ...found } = await (await import("./after.ts")).afterCall({
    ...{ call, outcome, of: { state: options.state, agent: options.host, session: call.session } },
    response: host.takesMaskedOutput ? responseIn(message, host) : undefined,
    note: () => takeCall(options.state, call.key),
    folders: () => foldersOf(options, call, message, caller),
    connect: () => clientFor(options, call),
  });
  const afterword = excess ? outlined(host, found, message, excess) : found;
  const hasNews = afterword.masked !== undefined || afterword.notice !== undefined;
  return { output: hasNews ? host.renderAfter(afterword, message) : undefined, warning: failures[0] };
}

/** Answers one message from a host. Any error before a tool runs is a denial. */
export async function respond(
  installed: HookOptions,
  input: Input,
  caller: Caller,
  signal?: AbortSignal,
): Promise<Response> {
  const { text, excess } = await takeWhole(typeof input === "string" ? [Buffer.from(input)] : input, INPUT_LIMIT);
  const message = parseObject(text.replace(/^\uFEFF/, ""), [["tool_input"]]);
  const eventName = optionalText(message ?? {}, "hook_event_name") ?? "";
  const options = optionsFor(installed, message);
  const host = HOSTS[options.host];
  const hasRun = host.afterEvents.includes(eventName);
  try {
    if (excess && !hasRun) throw excess;
    if (!message) throw malformed("it is not a JSON object");
    const event = host.read(message, caller);
    if (event.phase === "folder-added") {
      rememberFolder(options.state, event.session, event.folder);
      return {};
    }
    const { call } = event;
    if (await isLeftToOtherHook(installed, options, call, message)) return { output: {} };
    if (event.phase === "after") return await after(options, event, message, caller, excess);
    if (event.phase === "review") return { output: host.render(await review(options, call, message, caller)) };
    return { output: host.render(await before(options, call, message, caller, signal), message) };
  } catch (error) {
    if (!message || !hasRun) return { output: host.render(denial(error), message) };
    const warning = visible(`Holdpoint could not record the outcome. ${messageOf(error)}`);
    return { output: excess && host.renderAfter(outlined(host, { masked: {} }, message, excess), message), warning };
  }
}
