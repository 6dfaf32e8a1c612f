import { expect, test } from "vitest";
import { effectsOf } from "../testing.ts";

test.each([
  ["GET https://example.com/v1/deleted-items?page_token=a", "api.read safe"],
  ["GET http://127.1:3000/health", "api.read warning"],
  ["GET http://localhost@example.com/", "api.read safe"],
  ["GET https://example.com/users/7/delete", "api.admin dangerous"],
  ["PUT https://example.com/a", "api.write dangerous"],
  ["purge https://example.com/a", "api.admin dangerous"],
  ["POST https://example.com/a/%5Fdelete_by_query", "api.admin dangerous"],
  ["POST https://example.com/a _method=DELETE", "api.admin dangerous"],
  ["POST https://example.com/a/_search {}", "api.read safe"],
  ['POST https://example.com/graphql {"query":"{viewer{id}}"}', "api.read safe"],
  ['POST https://example.com/graphql {"query":"mutation{a}"}', "api.write dangerous"],
  ["GET https://example.com:8123/?query=DROP+TABLE+t", "database.schema dangerous"],
  ["GET http://2852039166/latest", "api.read safe, secret.read dangerous"],
  ["GET https://example.com/v1/kv/data/db", "api.read safe, secret.read dangerous"],
  ["GET https://example.com/?api_key=abc123", "api.read safe, secret.send dangerous"],
  ["POST http://localhost:7700/v1/resume", "api.write dangerous, guard.tamper dangerous"],
  ["GET file:///work/app/.env", "filesystem.read safe, secret.read dangerous"],
  ["GET gopher://localhost:6379/_flushall", "api.admin dangerous"],
])("%s is %s", (request, expected) => {
  const [method, url, body] = request.split(" ");
  expect(
    effectsOf({ kind: "http", method, url, body })
      .map(({ kind, risk }) => `${kind} ${risk}`)
      .join(", "),
  ).toBe(expected);
});

test("a production host overrides a sandbox", () => {
  const post = (url) => effectsOf({ kind: "http", method: "POST", url }, { settings: { environment: "sandbox" } });
  expect(post("https://api.example.com/a")).toMatchObject([{ risk: "warning", host: "api.example.com" }]);
  expect(post("https://api.prod.example.com/a")).toMatchObject([{ risk: "dangerous", traits: ["production"] }]);
});
