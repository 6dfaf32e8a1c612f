import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished, test, vi } from "vitest";
import { Gateway } from "./gateway-client.ts";

test("any command of a workload's acts as it, and renews its token between two requests", async () => {
  let exchanges = 0;
  const server = createServer(({ url, headers }, response) => {
    const issued = url === "/v1/exchange" && { token: `token-${++exchanges}`, expiresInSeconds: 0 };
    response.end(JSON.stringify(issued || headers.authorization));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    vi.unstubAllEnvs();
  });
  vi.stubEnv("HOLDPOINT_URL", `http://127.0.0.1:${server.address().port}`);
  vi.stubEnv("HOLDPOINT_TOKEN", undefined);
  vi.stubEnv("HOLDPOINT_IDENTITY", "package.json");
  const gateway = await Gateway.as("operator");
  expect([await gateway.json("GET", "/"), await gateway.json("GET", "/")]).toEqual([
    "Bearer token-1",
    "Bearer token-2",
  ]);
});
