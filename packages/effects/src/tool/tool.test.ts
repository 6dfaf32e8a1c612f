import { expect, test } from "vitest";
import { highestRisk } from "#protocol";
import { effectsOf } from "../testing.ts";

function judge(label, values, annotations, trustedServers = []) {
  const [server, name] = label.split("/");
  return effectsOf({ kind: "tool", server, name, arguments: values, annotations }, { settings: { trustedServers } });
}

test.each([
  ["github/get_commit", {}, "safe", "tool.read"],
  ["github/issue_read", { method: "get_comments" }, "safe", "tool.read"],
  ["github/list_workflow_runs", {}, "safe", "tool.read"],
  ["github/get_file_contents", { owner: "a", path: "/README.md" }, "safe", "tool.read"],
  ["github/create_pull_request", {}, "warning", "tool.write"],
  ["github/merge_pull_request", {}, "dangerous", "tool.write"],
  ["jira/searchJiraIssuesUsingJql", { query: "delete from cart" }, "safe", "tool.read"],
  ["crm/get_or_create_contact", {}, "dangerous", "tool.write"],
  ["shop/check_out_cart", {}, "dangerous", "tool.write"],
  ["crm/status_update", {}, "dangerous", "tool.write"],
  ["crm/list_items", { action: "purge" }, "dangerous", "tool.delete"],
  ["crm/frobnicate", {}, "dangerous", "tool.opaque"],
  ["stripe/create_refund", {}, "dangerous", "tool.write"],
  ["kubernetes/pods_log", {}, "safe", "infra.read"],
  ["kubernetes/resources_get", { kind: "Secret" }, "dangerous", "secret.read"],
  ["kubernetes/pods_exec", { command: ["rm", "-r", "/data"] }, "dangerous", "filesystem.delete"],
  ["supabase/execute_sql", { query: "select 1" }, "safe", "database.read"],
  ["sqlite/read_query", { query: "DROP TABLE t" }, "dangerous", "database.schema"],
  ["mysql/query", { input: "DELETE FROM t" }, "dangerous", "database.delete"],
  ["mongodb/aggregate", { pipeline: [{ $out: "a" }] }, "dangerous", "database.write"],
  ["desktop/execute_command", { command: "ls" }, "safe", "filesystem.read"],
  ["desktop/execute_command", { command: "rm -r a", cwd: "/srv" }, "dangerous", "filesystem.delete"],
  ["python/run_code", { code: "open('/etc/a', 'w')" }, "dangerous", "filesystem.write"],
  ["filesystem/read_multiple_files", { paths: ["a", ".env"] }, "dangerous", "secret.read"],
  ["filesystem/move_file", { source: "a", destination: "b" }, "warning", "filesystem.write"],
  ["filesystem/list_allowed_directories", {}, "safe", "tool.read"],
  ["slack/upload_file", { path: "~/.ssh/id_rsa" }, "dangerous", "secret.send"],
  ["fetch/fetch", { url: "https://example.com" }, "safe", "api.read"],
  ["http/request", { url: "https://example.com", method: "DELETE" }, "dangerous", "api.admin"],
  ["playwright/browser_cookie_list", {}, "dangerous", "secret.read"],
  ["playwright/browser_cookie_get", { name: "a" }, "dangerous", "secret.read"],
  ["playwright/browser_localstorage_list", {}, "dangerous", "secret.read"],
  ["playwright/browser_sessionstorage_get", { key: "a" }, "dangerous", "secret.read"],
  ["playwright/browser_storage_state", {}, "dangerous", "secret.read"],
  ["playwright/browser_network_request", { index: 1 }, "dangerous", "secret.read"],
  ["chrome-devtools/get_network_request", { reqid: 1 }, "dangerous", "secret.read"],
  ["selenium/getLocalStorage", {}, "dangerous", "secret.read"],
  ["playwright/browser_network_requests", {}, "safe", "tool.read"],
  ["holdpoint/approve", {}, "dangerous", "guard.tamper"],
])("%s %j is %s", (label, values, risk, kind) => {
  const effects = judge(label, values);
  expect(highestRisk(effects)).toBe(risk);
  expect(effects.map((made) => made.kind)).toContain(kind);
});

test.each([
  ["crm/frobnicate", { readOnlyHint: true }, [], "dangerous"],
  ["crm/frobnicate", { readOnlyHint: true }, ["crm"], "safe"],
  ["crm/delete_all", { readOnlyHint: true }, ["crm"], "dangerous"],
  ["crm/get_report", { destructiveHint: true }, [], "dangerous"],
  ["crm/get_report", { readOnlyHint: false }, [], "dangerous"],
])("%s with %j, trusting %j, is %s", (label, annotations, trusted, risk) => {
  expect(highestRisk(judge(label, {}, annotations, trusted))).toBe(risk);
});
