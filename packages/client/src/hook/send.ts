import { type Send, sendOverHttp } from "../transports/http.ts";

const LOOPBACK = /^http:\/\/127\.0\.0\.1:(\d+)$/;

/**
 * Starting node:http takes a third of the time that the hook has. The local gateway answers HTTP/1.0 with a plain body
 * and then hangs up, which leaves nothing to parse. A body that is cut short is no JSON, and so no status.
 */
export const sendFromHook: Send = async (server, path, body, attempt) => {
  const port = server.isOwn && /^[\w.-]+$/.test(server.token) && LOOPBACK.exec(server.url)?.[1];
  if (!port) return sendOverHttp(server, path, body, attempt);
  const { connect } = await import("node:net");
  const head = [
    `${body ? "POST" : "GET"} ${path} HTTP/1.0`,
    `host: 127.0.0.1:${port}`,
    `authorization: Bearer ${server.token}`,
    ...(body ? ["content-type: application/json", `content-length: ${Buffer.byteLength(body)}`] : []),
  ];
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    const socket = connect({ host: "127.0.0.1", port: Number(port), signal: attempt.signal });
    const timer = setTimeout(() => socket.destroy(new Error("it did not answer in time")), attempt.timeoutMs);
    socket.on("error", reject).on("close", () => clearTimeout(timer));
    socket.on("data", (chunk) => chunks.push(chunk));
    socket.on("end", () => {
      const answer = Buffer.concat(chunks).toString();
      const bodyAt = answer.indexOf("\r\n\r\n");
      if (bodyAt < 0) reject(new Error("it hung up"));
      else resolve(answer.slice(bodyAt + 4));
    });
    socket.write(`${head.join("\r\n")}\r\n\r\n${body ?? ""}`);
  });
};
