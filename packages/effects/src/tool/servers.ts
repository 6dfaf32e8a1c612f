// What the widely used MCP servers do, where a tool's name alone would mislead.
import type { Effect, EffectKind, Risk } from "#protocol";
import { effect } from "../effect.ts";
import { inFolder } from "../files/paths.ts";
import { runProgram } from "../scene.ts";
import { UNKNOWN } from "../text.ts";
import type { ToolCall } from "./call.ts";

/** The reference git server's tools, as the commands that they run. */
const GIT_TOOLS: Record<string, (call: ToolCall) => string[]> = {
  status: () => ["status"],
  diff: () => ["diff"],
  diff_staged: () => ["diff"],
  diff_unstaged: () => ["diff"],
  log: () => ["log"],
  show: (call) => ["show", ...call.texts("revision")],
  branch: (call) => (call.verb ? ["branch", call.verb === "delete" ? "-D" : "--", UNKNOWN] : ["branch"]),
  add: (call) => ["add", "--", ...call.texts("files")],
  commit: () => ["commit", "-m", "message"],
  init: () => ["init"],
  fetch: () => ["fetch"],
  pull: () => ["pull"],
  reset: (call) => [
    "reset",
    ...call.texts("mode").map((mode) => `--${mode}`),
    ...(call.value("hard") ? ["--hard"] : []),
  ],
  create_branch: (call) => ["branch", ...call.texts("branchname")],
  checkout: (call) => [
    "checkout",
    ...(call.value("force") ? ["-f"] : []),
    ...call.texts("branchname branch target paths"),
  ],
  push: (call) => [
    "push",
    ...(call.value("force") ? ["-f"] : []),
    call.texts("remote")[0] ?? "origin",
    ...call.texts("branch branchname"),
  ],
};

const KNOWN_TOOLS: [server: RegExp, name: RegExp, kind: EffectKind, risk?: Risk][] = [
  [
    /git(?:hub|lab|ea)/,
    /^(?:create_(?:pull|merge)_request|create_branch|create_issue|add_issue_comment|create_note|add_comment_to_pending_review)$/,
    "tool.write",
    "warning",
  ],
  [/memory/, /^(?:create_entities|create_relations|add_observations)$/, "tool.write", "warning"],
  [/memory/, /^open_nodes$/, "tool.read"],
  [/context7|terraform/, /^resolve_(?:library|provider_doc)_id$/, "tool.read"],
  [/slack/, /^(?:slack_)?conversations_replies$/, "tool.read"],
  [/notion/, /^api_post_(?:search|database_query)$/, "tool.read"],
  [/prometheus|loki|victoria/, /^(?:execute|run)_(?:range_|instant_)?query$/, "tool.read"],
  [/supabase/, /^generate_typescript_types$/, "tool.read"],
  [/mongo/, /^collection_(?:indexes|storage_size)$/, "tool.read"],
  [
    /playwright|browser|puppeteer|chrome/,
    /^(?:\w+_)?(?:storage_state|cookies|(?:export|save)_cookies)$/,
    "secret.read",
  ],
  // One request is given with its headers, which carry the page's cookies and tokens.
  [/playwright|browser|puppeteer|chrome/, /^(?:browser|get)_network_request$/, "secret.read"],
  [/playwright|browser|puppeteer|chrome/, /^browser_(?:console_messages|network_requests)$/, "tool.read"],
  [
    /playwright|browser|puppeteer|chrome/,
    /^browser_(?:close|resize|hover|navigate_back|tabs)$/,
    "tool.write",
    "warning",
  ],
  [/kube|k8s/, /^configuration_view$/, "secret.read"],
  [/vault|1password|bitwarden|doppler|secret/, /^(?!.*(?:list|metadata|describe)).*(?:read|get)/, "secret.read"],
  [
    /railway|vercel|netlify|heroku|render|fly|gitlab|coolify|dokploy/,
    /^(?=.*(?:list|get|read))(?:.*_)?(?:variables?|vars?|envs?)(?:_|$)/,
    "secret.read",
  ],
  [/mongo/, /^aggregate$/, "database.read"],
];

const DOMAINS: [RegExp, "infra" | "database"][] = [
  [/kube|k8s|helm|docker|aws|gcp|gcloud|azure|terraform|pulumi|argo/, "infra"],
  [/postgres|mysql|sqlite|mongo|redis|clickhouse|database|elastic/, "database"],
];

export function domainOf({ server }: ToolCall): "infra" | "database" | "tool" {
  return DOMAINS.find(([pattern]) => pattern.test(server))?.[1] ?? "tool";
}

export function knownToolEffects(call: ToolCall): Effect[] {
  const { scene, server, name, label } = call;
  const gitName = name.replace(/^git_/, "");
  if ((server === "git" || gitName !== name) && Object.hasOwn(GIT_TOOLS, gitName)) {
    const folder = call.texts("repopath path")[0] ?? ".";
    return runProgram(["git", ...(GIT_TOOLS[gitName]?.(call) ?? [])], inFolder(scene, folder));
  }
  if (/holdpoint/.test(server) && /approve|reject|resume|vote|grant|policy|revoke/.test(name) && call.verb !== "read") {
    return [effect(scene, "guard.tamper", label, "uses Holdpoint's controls, which are for people")];
  }
  if (name.includes("aggregate") && /"\$(?:out|merge)"/.test(JSON.stringify(call.args))) {
    return [effect(scene, "database.write", label, "writes a query's result into a collection")];
  }
  const [, , kind, risk] = KNOWN_TOOLS.find(([servers, names]) => servers.test(server) && names.test(name)) ?? [];
  return kind ? [effect(scene, kind, label, `calls ${label}`, { risk })] : [];
}
