import { once } from "node:events";
import { createServer } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { httpTransport } from "./http.ts";

const STATUS = JSON.stringify({ id: "é", state: "allowed", effects: [] });

/** Proposes to a local server that answers with this text and hangs up, or that says nothing. */
async function proposeTo(answer?: string) {
  const server = createServer((socket) => socket.once("data", () => answer === undefined || socket.end(answer)));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close());
  const own = { url: `http://127.0.0.1:${server.address().port}`, token: "t" };
  return httpTransport(() => own).request("propose", {}, { timeoutMs: answer === undefined ? 50 : 30_000 });
}

test("a whole status is taken", async () => {
  expect(await proposeTo(`HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n${STATUS}`)).toMatchObject({ id: "é" });
});

test.each([
  ["cut short", `HTTP/1.1 200 OK\r\n\r\n${STATUS.slice(0, -1)}`],
  ["with no head", STATUS],
  ["that is empty", ""],
  ["that never comes", undefined],
])("an answer %s allows nothing", async (_, answer) => {
  await expect(proposeTo(answer)).rejects.toMatchObject({ code: "unavailable" });
});
