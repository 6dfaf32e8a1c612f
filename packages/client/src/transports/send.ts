import { HOST_HEADER } from "#protocol";
import type { Attempt } from "./transport.ts";

/** Gives the answer's body, whatever its status. On node:http, since `fetch` takes far longer to load. */
export async function send(
  { url, token, host }: { url: string; token?: string; host?: string },
  path: string,
  body: string | undefined,
  attempt: Attempt,
): Promise<string> {
  const { request } = url.startsWith("https:") ? await import("node:https") : await import("node:http");
  const headers = {
    ...(token && { authorization: `Bearer ${token}` }),
    "content-type": "application/json",
    ...(host && { [HOST_HEADER]: host }),
  };
  return new Promise<string>((resolve, reject) => {
    const options = { method: body ? "POST" : "GET", headers, signal: attempt.signal };
    const sending = request(`${url.replace(/\/+$/, "")}${path}`, options, (response) => {
      const chunks: Buffer[] = [];
      response.on("data", (chunk: Buffer) => chunks.push(chunk)).on("error", reject);
      response.on("end", () => resolve(Buffer.concat(chunks).toString()));
    });
    const timer = setTimeout(() => sending.destroy(new Error("it did not answer in time")), attempt.timeoutMs);
    sending.on("error", reject).on("close", () => clearTimeout(timer));
    sending.end(body);
  });
}
