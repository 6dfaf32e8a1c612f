// The hook is a shell line here, so that it can fail in every way. test/hosts runs the real one in the real hosts.
import { afterEach, describe, expect, test, vi } from "vitest";
import { holdpoint as opencodePlugin } from "./opencode.ts";
import piExtension from "./pi.ts";

afterEach(() => vi.unstubAllGlobals());

const hookIs = (command, seconds = 30) =>
  vi.stubGlobal("HOLDPOINT", { command, seconds: { before: seconds, after: seconds }, wrapper: "exec wrap" });
const answers = (reply) => hookIs(["echo", JSON.stringify(reply)]);

function pi(event, fields, agrees = false) {
  const handlers = {};
  piExtension({ on: (name, handler) => Object.assign(handlers, { [name]: handler }) });
  const context = {
    cwd: "/",
    hasUI: true,
    sessionManager: { getSessionId: () => "s" },
    ui: { confirm: async () => agrees },
  };
  return handlers[event]({ toolName: "bash", toolCallId: "c", input: {}, ...fields }, context);
}
const opencode = () => opencodePlugin({ directory: "/" });
const TOOL = { tool: "bash", sessionID: "s", callID: "c" };

describe.each([
  ["is gone", ["/no/such/node"]],
  ["crashes after saying yes", ["sh", "-c", `echo '{"say":"pass"}'; exit 1`]],
  ["says something that is not JSON", ["echo", "yes"]],
  ["hangs", ["sleep", "30"], 0.05],
])("a hook that %s", (_how, command, seconds) => {
  test("denies", async () => {
    hookIs(command, seconds);
    expect(await pi("tool_call")).toEqual({ block: true, reason: expect.stringContaining("did not run") });
    await expect((await opencode())["tool.execute.before"](TOOL, { args: {} })).rejects.toThrow("did not run");
  });

  test("withholds a result", async () => {
    hookIs(command, seconds);
    const given = { content: [{ type: "text", text: "s3cret" }], structuredContent: "s3cret" };
    const results = [{ ...given, ...(await pi("tool_result", given)) }, { output: "s3cret" }, { ...given }];
    for (const result of results.slice(1))
      await (await opencode())["tool.execute.after"]({ ...TOOL, args: {} }, result);
    for (const result of results) expect(JSON.stringify(result)).toMatch(/^(?!.*s3cret).*is not shown/);
  });
});

test.each([[["true"]], [["echo", "{}"]]])("no clear answer denies: %s", async (command) => {
  hookIs(command);
  expect(await pi("tool_call")).toMatchObject({ block: true });
});

test("pi runs a call that asks only after a yes, and then wrapped", async () => {
  answers({ say: "ask", reason: "why", command: "wrapped" });
  const input = { command: "ls" };
  expect(await pi("tool_call", { input })).toMatchObject({ block: true });
  expect(await pi("tool_call", { input }, true)).toBeUndefined();
  expect(input.command).toBe("wrapped");
});

test("OpenCode's model sees a tool's error masked, and its command as it wrote it", async () => {
  answers({ masked: { output: "[hidden:KEY]" } });
  const part = { ...TOOL, state: { status: "error", error: "s3cret", input: { command: "exec wrap 1\nls" } } };
  await (await opencode())["experimental.chat.messages.transform"]({}, { messages: [{ parts: [part] }] });
  expect(part.state).toEqual({ status: "error", error: "[hidden:KEY]", input: { command: "ls" } });
});

test("OpenCode's rules let the added line pass, unless they deny every command", async () => {
  answers({});
  const config = { permission: { bash: { "*": "ask" } }, agent: { reader: { permission: { bash: "deny" } } } };
  await (await opencode()).config(config);
  expect(Object.entries(config.permission).at(-1)).toEqual(["bash*", { "exec wrap *": "allow" }]);
  expect(config.agent.reader.permission).toEqual({ bash: "deny" });
});
