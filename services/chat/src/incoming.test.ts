import { describe, expect, test } from "vitest";
import { parsePolicy } from "#rules";
import { readPayload } from "./slack/payloads.ts";
import { verifiedBody } from "./slack/signature.ts";
import { telegramMessage } from "./telegram.ts";
import { notified, rightsUnder } from "./users.ts";

describe("Slack's signature", () => {
  // From `printf 'v0:1700000000:a=1' | openssl dgst -sha256 -hmac secret`.
  const signature = "v0=05eea7473e5156c8cfc819afa757db5fd5eaf52b70aa1b11c5b79b29b3c7bd65";
  const verify = ({ body = "a=1", at = 1_700_000_000, ...headers }) => {
    const signed = { "x-slack-signature": signature, "x-slack-request-timestamp": "1700000000", ...headers };
    return verifiedBody({ headers: signed, bodyBase64: btoa(body) }, "secret", at * 1000).toString();
  };

  test("holds for five minutes", () => {
    expect(verify({ at: 1_700_000_300 })).toBe("a=1");
  });

  test.each([
    [{ body: "a=2" }, "signature"],
    [{ "x-slack-signature": undefined }, "signature"],
    [{ "x-slack-signature": "v0=é" }, "signature"],
    [{ "x-slack-request-timestamp": "1700000001" }, "signature"],
    [{ at: 1_700_000_301 }, "five minutes"],
    [{ at: 1_699_999_699 }, "five minutes"],
  ])("fails with %j", (change, why) => {
    expect(() => verify(change)).toThrow(why);
  });
});

describe("only what a person wrote to Holdpoint is a message", () => {
  const slack = { type: "message", channel_type: "im", user: "U1", channel: "D1", text: "ls", ts: "1.2" };
  const telegram = { message_id: 1, date: 1, text: "ls", from: { id: 7 }, chat: { id: 7, type: "private" } };
  const fromTelegram = (update: object) =>
    telegramMessage(Buffer.from(JSON.stringify({ update_id: 1, ...update })), async () => "Some_Bot");

  test("in Slack", () => {
    expect(readPayload({ event: slack })).toMatchObject({ message: { user: "U1", text: "ls" } });
    for (const change of [
      { bot_id: "B1" },
      { subtype: "message_changed" },
      { edited: {} },
      { channel_type: "channel" },
    ]) {
      expect(readPayload({ event: { ...slack, ...change } })).toBeUndefined();
    }
    expect(readPayload(null)).toBeUndefined();
  });

  test("in Telegram", async () => {
    const chat = { id: -5, type: "group" };
    expect(await fromTelegram({ message: { ...telegram, chat, text: "/run@some_bot ls" } })).toMatchObject({
      user: "7",
      text: "/run ls",
    });
    expect(await fromTelegram({ edited_message: telegram })).toBeUndefined();
    for (const change of [
      { chat },
      { forward_origin: {} },
      { from: { id: 7, is_bot: true } },
      { text: undefined },
      { chat, text: "/run@OtherBot ls" },
      { text: "/run@some_bot2 ls" },
    ]) {
      expect(await fromTelegram({ message: { ...telegram, ...change } })).toBeUndefined();
    }
  });
});

describe("rights", () => {
  const policy = parsePolicy(
    "platforms: {slack: {allowed_users: [UASK, UGONE], approval_allowed_users: [UVOTE]}, telegram: {allowed_users: 7}}",
    "policy.yaml",
  );
  const people = [
    { name: "gone", roles: ["operator"], chat: { slack: "UGONE" }, revoked: true },
    { name: "ops", roles: ["operator"], chat: { slack: "UOPS", telegram: "8" }, revoked: false },
  ];

  test.each([
    ["slack", "UASK", "read propose"],
    ["slack", "UVOTE", "read stop"],
    ["slack", "UOPS", "read stop"],
    ["slack", "UGONE", ""],
    ["slack", "UOTHER", ""],
    ["telegram", "7", "read propose"],
    ["telegram", "8", ""],
    ["whatsapp", "7", ""],
  ])("on %s, %s has: %s", (platform, user, expected) => {
    const rights = rightsUnder(policy, people, platform, user);
    expect(["read", "propose", "stop"].filter((right) => rights[right]).join(" ")).toBe(expected);
  });

  test("with no channel named, Slack's approvers are told directly", () => {
    expect([notified(policy, "slack"), notified(policy, "telegram")]).toEqual([["UVOTE"], []]);
  });
});
