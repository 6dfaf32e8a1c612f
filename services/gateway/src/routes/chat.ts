import type { FastifyReply, FastifyRequest } from "fastify";
import { chatWebhookCall } from "#bus";
import { CHAT_PLATFORMS, type ChatPlatform } from "#protocol";
import type { App, Dependencies } from "../dependencies.ts";

/** Only these reach the bus, so that a proxy's cookies and tokens do not. */
const SIGNING_HEADERS = [
  "x-slack-signature",
  "x-slack-request-timestamp",
  "x-telegram-bot-api-secret-token",
  "x-hub-signature-256",
];

function textOnly(entries: [string, unknown][]): Record<string, string> {
  return Object.fromEntries(entries.filter((entry): entry is [string, string] => typeof entry[1] === "string"));
}

/** The platforms' webhooks. They carry no token: the chat service holds the secrets, and verifies each request. */
export async function chatRoutes(app: App, { bus }: Dependencies): Promise<void> {
  const relay = (platform: ChatPlatform) => async (request: FastifyRequest, reply: FastifyReply) => {
    const { body = "" } = await bus.call(chatWebhookCall, {
      platform,
      method: request.method,
      headers: textOnly(SIGNING_HEADERS.map((name) => [name, request.headers[name]])),
      query: textOnly(Object.entries(request.query as object)),
      bodyBase64: Buffer.isBuffer(request.body) ? request.body.toString("base64") : "",
      address: request.ip,
    });
    return reply.header("x-content-type-options", "nosniff").send(body);
  };
  const options = (summary: string): object => ({ config: { access: "public" }, schema: { summary, security: [] } });

  await app.register(async (scope) => {
    scope.removeAllContentTypeParsers();
    scope.addContentTypeParser("*", { parseAs: "buffer" }, async (_request: FastifyRequest, body: Buffer) => body);
    for (const platform of CHAT_PLATFORMS) {
      scope.post(`/v1/chat/${platform}`, options(`The webhook that ${platform} calls`), relay(platform));
    }
    scope.get("/v1/chat/whatsapp", options("WhatsApp's check of the webhook's address"), relay("whatsapp"));
  });
}
