import type { Effect } from "#protocol";
import { effect } from "../../effect.ts";
import { fileEffects } from "../../files/file-effects.ts";
import type { Call, CommandNode, CommandSpec } from "../../spec/types.ts";
import { holdsSecret, UNKNOWN } from "../../text.ts";
import { discusses, discussesIn } from "../trackers/discussion.ts";
import { cloneEffects } from "./worktree.ts";

const checksOut: CommandNode = {
  effect: "git.write",
  network: true,
  when: [{ flag: "-f --force", effect: "git.discard" }],
  always: ({ scene }) => {
    scene.reading.branch = UNKNOWN;
    return [];
  },
};

const DISCUSSION_PATH =
  /\/(?:pulls|issues|merge_requests)(?:\/[^/]+\/(?:comments|notes|discussions)(?:\/[^/]+\/(?:replies|notes))?|\/comments\/[^/]+\/re(?:plies|actions))?$/;
const DISCUSSION_MUTATION =
  /^(?:(?:un)?resolveReviewThread|addComment|addPullRequestReview(?:Thread)?(?:Reply|Comment)|addReaction)$/;

function apiEffects(call: Call): Effect[] {
  const { scene } = call;
  const [path = UNKNOWN] = call.operands;
  const fields = call.values("-f -F --field --raw-field");
  const files = fields.flatMap((field) => /^[^=]*=@(.+)/.exec(field)?.[1] ?? []);
  const sent = files.flatMap((file) => fileEffects(scene, "send", file));
  const method = (
    call.value("-X --method") ?? (fields.length > 0 || call.has("--input") ? "POST" : "GET")
  ).toUpperCase();
  const query = fields.findLast((field) => field.startsWith("query="))?.slice(6) ?? UNKNOWN;
  const bare = query.replace(/"(?:\\.|[^"\\])*"?/g, "");
  const graph = path === "graphql" && method === "POST" && !/^\s*[@\0]/.test(query);
  if (method === "GET" || method === "HEAD" || (graph && !/\bmutation\b/.test(bare))) {
    const secret = /^\/?(?:projects|groups)\/.*\/variables/.test(path);
    return [...sent, effect(scene, secret ? "secret.read" : "api.read", path, `reads ${path}`, { network: true })];
  }
  const mutations = [...bare.matchAll(/\b(\w+)\s*\(\s*input\b/g)].map(([, name]) => name ?? "");
  const talks = graph
    ? mutations.length > 0 && mutations.every((name) => DISCUSSION_MUTATION.test(name))
    : method === "POST" && DISCUSSION_PATH.test(path);
  return [
    ...sent,
    effect(
      scene,
      method === "DELETE" ? "api.admin" : "api.write",
      path,
      `sends ${method} to ${path}`,
      talks ? { risk: "warning" } : {},
    ),
  ];
}

const common: CommandNode["subcommands"] = {
  "list ls view status diff checks watch get trace check verify verify-asset item-list field-list issues approvers lint":
    "api.read",
  "delete delete-* remove rm archive transfer": "api.admin",
  download: {
    effect: "api.read",
    flags: { "-D --dir -O --output": "create" },
    handler: ({ scene }) => fileEffects(scene, "create", "."),
  },
  "*": "api.write",
};

export const forge: CommandSpec = {
  program: "gh glab",
  flags: {
    "-R --repo -t --title -b --body -m --message -q --jq --json --template --hostname -H --header": "text",
    "-F --body-file --input": "send",
  },
  always: ({ args, scene }) =>
    args.some(holdsSecret) ? [effect(scene, "secret.send", "environment", "sends the value of a secret variable")] : [],
  subcommands: {
    "pr mr issue": {
      subcommands: {
        ...common,
        "create new comment note edit update ready": discussesIn("-b --body -m --message -d --description", [
          { flag: "--delete-last", effect: "api.admin", why: "deletes a comment" },
          { flag: "--auto-merge", effect: "api.write", traits: ["merge"], why: "merges once the checks pass" },
        ]),
        review: { ...discusses, when: [{ flag: "-a --approve", effect: "api.write", why: "approves a pull request" }] },
        merge: {
          effect: "api.write",
          traits: ["merge"],
          why: "merges a pull request",
          safer: "Leave the merge to a person.",
        },
        "checkout co": checksOut,
      },
    },
    repo: {
      subcommands: {
        ...common,
        clone: { ...checksOut, operands: ["text", "create"], handler: cloneEffects },
        "set-default": "git.write",
        "deploy-key autolink gitignore license": { subcommands: common },
      },
    },
    "run workflow release label gist project cache ci pipeline job secret ssh-key gpg-key org ruleset codespace milestone snippet schedule attestation deploy-key":
      { subcommands: common },
    variable: {
      subcommands: { ...common, export: "secret.read" },
      always: ({ program, path, scene }) =>
        program === "glab" && path[1] === "get"
          ? [effect(scene, "secret.read", "variable", "reveals a CI variable")]
          : [],
    },
    "search status browse": "api.read",
    completion: "shell.read",
    api: { flags: { "-X --method -f -F --field --raw-field": "text" }, handler: apiEffects },
    auth: {
      subcommands: {
        status: {
          effect: "api.read",
          when: [{ flag: "--show-token -t", effect: "secret.read" }],
          flags: { "-t": "switch" },
        },
        "token git-credential": "secret.read",
        "*": "shell.system",
      },
    },
    "config alias extension": {
      subcommands: { "get list search": "shell.read", "install upgrade": "shell.install", "*": "shell.system" },
    },
  },
  examples: [
    ["gh pr view 8 --json title", "safe", "api.read"],
    ["gh api graphql -f query='{ viewer { login } }'", "safe"],
    ["gh pr create -t a -b b", "warning"],
    ["gh api repos/a/b/issues/1/comments -f body=hi", "warning"],
    ["gh api -X DELETE repos/a/b", "dangerous", "api.admin"],
    ["gh issue comment 8 --delete-last --yes", "dangerous", "api.admin"],
    ["glab mr note 8 -m /merge", "dangerous"],
    ["glab issue close 8", "dangerous"],
    ["gh pr merge 8", "dangerous"],
    ["gh auth token", "dangerous", "secret.read"],
  ],
};
