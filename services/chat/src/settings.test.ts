import { expect, test } from "vitest";
import { readChatSettings } from "./settings.ts";

const slack = { HOLDPOINT_SLACK_BOT_TOKEN: "xoxb-1", HOLDPOINT_SLACK_APP_TOKEN: "xapp-1" };

test("nothing is on until its variables are set", () => {
  expect(readChatSettings({ HOLDPOINT_SLACK_BOT_TOKEN: "", PATH: "/bin" })).toEqual({});
});

test("a secret may end in the line break of the file that it came from", () => {
  expect(readChatSettings({ ...slack, HOLDPOINT_SLACK_BOT_TOKEN: "xoxb-1\r\n" }).slack.botToken).toBe("xoxb-1");
});

test.each([
  [{ HOLDPOINT_SLACK_BOT_TOKEN: "xoxb-1" }, "HOLDPOINT_SLACK_APP_TOKEN or HOLDPOINT_SLACK_SIGNING_SECRET"],
  [{ HOLDPOINT_TELEGRAM_BOT_TOKEN: "1:a" }, "HOLDPOINT_TELEGRAM_WEBHOOK_SECRET"],
  [{ HOLDPOINT_WHATSAPP_ACCESS_TOKEN: "a" }, "HOLDPOINT_WHATSAPP_APP_SECRET"],
  [{ HOLDPOINT_WEBHOOK_URL: "https://pager.example/hook" }, "HOLDPOINT_WEBHOOK_SECRET"],
  [{ HOLDPOINT_WEBHOOK_URL: "http://pager.example/hook" }, "use an https URL"],
  [{ HOLDPOINT_WEBHOOK_SECRET: "whsec_c2hvcnQ=" }, "openssl rand"],
  [{ ...slack, HOLDPOINT_SLACK_API_URL: "slack.example" }, "use an https URL"],
])("%j is refused", (env, advice) => {
  expect(() => readChatSettings(env)).toThrow(advice);
});

test("an error names the variable, never its value", () => {
  const swapped = () => readChatSettings({ ...slack, HOLDPOINT_SLACK_BOT_TOKEN: "xapp-private" });
  expect(swapped).toThrow("HOLDPOINT_SLACK_BOT_TOKEN: use the bot token");
  expect(swapped).not.toThrow("private");
});
