import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { actionDigest, clip, jsonSchemas, parseMessage, proposalSchema, subjectToken, visible } from "./index.ts";

const parse = (message) => parseMessage(proposalSchema, message, "proposal");
const action = { kind: "shell", command: "ls" };

describe("reading a proposal", () => {
  test.each([
    [{}, "action is missing"],
    [{ action: { kind: "spell" } }, "action.kind"],
    [{ action: { kind: "file", op: "write", path: "a" } }, "action.content is missing"],
    [{ action: { kind: "file", op: "chmod", path: "a", mode: 420 } }, 'such as "644"'],
    [{ action: { kind: "shell", command: "ls\0; rm a" } }, "NUL"],
    [{ action, context: { cwd: "src" } }, "context.cwd: must be an absolute path"],
    [{ action, context: { enviroment: "production" } }, "unknown field context.enviroment"],
    [{ action, id: "--all" }, "id: use 1 to 128"],
    [{ action, version: 2 }, "version"],
    [[], "expected object"],
  ])("%j is refused with %s", (proposal, cause) => {
    expect(() => parse(JSON.stringify(proposal))).toThrow(cause);
  });

  test("an error never quotes the input, which may hold a secret", () => {
    expect(() => parse('{"token": hunter2}')).toThrow(
      expect.objectContaining({ message: expect.not.stringContaining("hunter2") }),
    );
  });

  test("bytes that are not UTF-8 are refused rather than replaced", () => {
    const bytes = Buffer.from('{"action":{"kind":"shell","command":"rm \xff"}}', "latin1");
    expect(() => parse(bytes)).toThrow("UTF-8");
  });

  test("a byte order mark is no error", () => {
    expect(parse(Buffer.from(`\ufeff${JSON.stringify({ action })}`))).toEqual({ action });
  });

  test("a field that validation would drop unseen is refused", () => {
    const text = '{"action":{"kind":"tool","server":"s","name":"n","arguments":{"__proto__":{"path":"/"}}}}';
    expect(() => parse(text)).toThrow("__proto__");
  });

  test("64 levels of nesting pass and 65 do not", () => {
    const nested = (levels) =>
      `{"action":{"kind":"tool","server":"s","name":"n","arguments":{"a":${"[".repeat(levels - 3)}${"]".repeat(levels - 3)}}}}`;
    expect(parse(nested(64)).action.kind).toBe("tool");
    expect(() => parse(nested(65))).toThrow("64 levels");
  });
});

describe("the digest", () => {
  const input = { agent: "a", action, context: { cwd: "/w", workspace: "/w" }, execute: true };

  test("is the SHA-256 of sorted, compact JSON, and stays so: stored approvals depend on it", () => {
    expect(actionDigest(input)).toBe("36df3b2dc92c1aad8770427ce0efb4fa1ccc23cec1c28a503b6646d367753f95");
  });

  test("ignores key order and absent fields", () => {
    const reordered = { ...input, context: { branch: undefined, workspace: "/w", cwd: "/w" } };
    expect(actionDigest(reordered)).toBe(actionDigest(input));
  });

  test.each([
    { agent: "b" },
    { execute: false },
    { action: { ...action, command: "ls " } },
    { context: { cwd: "/w" } },
  ])("changes with %j", (change) => expect(actionDigest({ ...input, ...change })).not.toBe(actionDigest(input)));
});

test("any text becomes one subject token of its own", () => {
  const distinct = fc.property(fc.string(), fc.string(), (first, second) => {
    expect(subjectToken(first)).toMatch(/^[\w=-]+$/);
    expect(subjectToken(first) === subjectToken(second)).toBe(first === second);
  });
  fc.assert(distinct, { seed: 1 });
});

test("hidden characters are spelt out, and shortening is announced", () => {
  expect(visible("a\x1b[2K\r\u202eb\u200b\n\té")).toBe("a\\u{1b}[2K\\u{d}\\u{202e}b\\u{200b}\n\té");
  expect(clip("ab😀cd", 3)).toBe("ab… [4 more characters]");
});

test("JSON Schema refuses unknown fields in what agents send, and allows them in what they receive", () => {
  const { proposal, status, event } = jsonSchemas();
  expect(proposal).toMatchObject({ required: ["action"], additionalProperties: false });
  expect(status).not.toHaveProperty("additionalProperties");
  expect(JSON.stringify(event)).toContain('"const":"decided"');
});
