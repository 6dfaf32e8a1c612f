import { appendFileSync, mkdirSync, mkdtempSync, readdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, expect, test } from "vitest";
import { Bridge } from "./bridge.ts";
import { readTask } from "./envelope.ts";
import { LineReader } from "./line-reader.ts";
import { Mailbox } from "./mailbox.ts";

let [root, file] = ["", ""];
beforeEach(() => {
  root = mkdtempSync(join(tmpdir(), "holdpoint-mailbox-"));
  file = join(root, "tasks.jsonl");
});
afterEach(() => rmSync(root, { recursive: true }));

const task = (fields) => readTask(Buffer.from(JSON.stringify({ task_id: "a", command: "ls", ...fields })));
const linesOf = (reader) =>
  [...reader.read()].map(({ number, bytes }) => `${number} ${bytes.toString().trim().slice(0, 20)}`);

test("every restriction reaches the proposal, and a misspelt one is an error", () => {
  const restrictions = {
    approval_required: true,
    budget_limit: 1,
    cost: 2,
    policy_context: "ci",
    trust_domain: "x",
    allowed_tools: [],
  };
  expect(task({ ...restrictions, task_id: 7, session: null, metadata: { any: 1 } })).toEqual({
    taskId: "7",
    proposal: { ...restrictions, execute: true, action: { kind: "shell", command: "ls" } },
  });
  expect(task({ aproval_required: true })).toMatchObject({
    taskId: "a",
    error: { message: expect.stringContaining("aproval_required") },
  });
});

test.each(["../a", "a/b", "a\\b", "..", "a..b", ".hidden", "", "a\0", "a\n", "x".repeat(201), null, 1.5])(
  "the id %j names no file",
  (task_id) => {
    expect(task({ task_id })).toEqual({
      taskId: undefined,
      error: expect.objectContaining({ code: "invalid_request" }),
    });
  },
);

test("a half-written line waits for its end", () => {
  const reader = new LineReader(file);
  expect(linesOf(reader)).toEqual([]);
  const bytes = Buffer.from('{"a":1}\r\n\r\n{"b":"é"}');
  writeFileSync(file, bytes.subarray(0, -3));
  expect(linesOf(reader)).toEqual(['1 {"a":1}']);
  appendFileSync(file, bytes.subarray(-3));
  expect(linesOf(reader)).toEqual(['3 {"b":"é"}']);
  appendFileSync(file, '\n{"c":3}\n');
  expect(linesOf(reader)).toEqual(['4 {"c":3}']);
});

test("a rewritten file is read from its start, and an endless line is passed", () => {
  const reader = new LineReader(file);
  writeFileSync(file, '{"a":1}\n');
  linesOf(reader);
  writeFileSync(file, `{"b":2}\n${"x".repeat(3_000_000)}\n{"c":3}\n`);
  expect(linesOf(reader)).toEqual(['1 {"b":2}', `2 ${"x".repeat(20)}`, '3 {"c":3}']);
});

test("validating names each bad line, and writes nothing", () => {
  writeFileSync(
    file,
    '\uFEFF{"task_id":"a","command":"ls"}\n{"task_id":"a","command":"pwd"}\n[]\n{"task_id":"b"}\n{"task_id":"c","com',
  );
  const { tasks, problems } = new Mailbox(root).validate();
  expect(tasks).toBe(1);
  expect(problems).toEqual(
    ["same task_id", "JSON object", "action or command", "not valid JSON"].map((cause, index) => ({
      line: index + 2,
      message: expect.stringContaining(cause),
    })),
  );
  expect(readdirSync(root)).toEqual(["tasks.jsonl"]);
});

test("/ is no mailbox under any name, and results never go through a link", () => {
  symlinkSync("/", join(root, "top"));
  for (const name of ["/", "/tmp/..", join(root, "top")]) expect(() => new Mailbox(name)).toThrow("cannot be /");
  mkdirSync(join(root, "elsewhere"));
  symlinkSync(join(root, "elsewhere"), join(root, "results"));
  expect(() => new Mailbox(root).writeResult("a", {})).toThrow("is a link");
  expect(readdirSync(join(root, "elsewhere"))).toEqual([]);
});

/** Runs the bridge once over these tasks, with a client that only notes what it is given. */
async function carry(tasks, proposed = []) {
  const news = [];
  writeFileSync(file, tasks.map((each) => `${JSON.stringify(each)}\n`).join(""));
  const client = { propose: async (proposal) => proposed.push(proposal) && { state: "succeeded" } };
  await new Bridge(new Mailbox(root), client, {
    state: join(root, "state"),
    once: true,
    tell: (each) => news.push(each),
  }).run();
  return news;
}

test("a corrected task is not passed over in silence while its refusal is there", async () => {
  const tasks = [{ task_id: "a" }, { task_id: "a", command: "ls" }];
  expect(await carry(tasks)).toMatchObject([{ state: "invalid" }, { state: "skipped", message: /already/ }]);
});

test("no task runs whose result could not be written", async () => {
  const proposed = [];
  symlinkSync(tmpdir(), join(root, "results"));
  await expect(carry([{ task_id: "a", command: "ls" }], proposed)).rejects.toThrow("is a link");
  expect(proposed).toEqual([]);
});
