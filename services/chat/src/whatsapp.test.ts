import { afterAll, beforeAll, expect, test } from "vitest";
import { WhatsAppStandIn } from "../../../test/support/chat/mobile.ts";
import { say } from "./post.ts";
import { readChatSettings } from "./settings.ts";
import { openWhatsApp } from "./whatsapp.ts";

const standIn = new WhatsAppStandIn();
beforeAll(() => standIn.listen());
afterAll(() => standIn.close());

function notify(template: string) {
  const { whatsapp } = readChatSettings({ ...standIn.env, HOLDPOINT_WHATSAPP_TEMPLATE: template });
  return openWhatsApp(whatsapp, {}).send({ to: { chat: "15550100" }, post: say("news"), unprompted: true });
}

test.each([
  ["notice:en_US", {}],
  ["notice:en_US:words", { parameter_name: "words" }],
])("the template %s gets its one variable", async (template, name) => {
  await notify(template);
  const [{ parameters }] = standIn.messages.at(-1).body.template.components;
  expect(parameters).toEqual([{ type: "text", text: "news", ...name }]);
});

test("a template with other variables is refused with what it needs", async () => {
  standIn.fail("notice", { status: 400, body: { error: { code: 132_000 } } }, 1);
  await expect(notify("notice:en_US")).rejects.toThrow("{{1}}");
});
