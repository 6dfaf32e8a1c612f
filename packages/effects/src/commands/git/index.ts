import { moveEffects } from "../../files/file-effects.ts";
import type { CommandNode, CommandSpec } from "../../spec/types.ts";
import { aliasEffects, configEffects, overrideEffects, runsOperands } from "./config.ts";
import { cleanEffects, discardEffects, STASH_FIRST } from "./discards.ts";
import { noteRemote, noteUpstream, pushEffects } from "./push.ts";
import { addWorktreeEffects, checkoutEffects, cloneEffects, shownPathEffects } from "./worktree.ts";

const reads: CommandNode = { effect: "git.read" };
const writes: CommandNode = { effect: "git.write" };
const fetches: CommandNode = { effect: "git.write", network: true };
const redirects: CommandNode = { ...writes, risk: "dangerous", why: "changes where commits are pushed" };
const discards = (why: string, safer?: string): CommandNode => ({ effect: "git.discard", why, safer });
const MESSAGE = { "-m --message --author --date -C -c --fixup --trailer": "text", "-F --file": "read" } as const;
const LISTING = "-l --list --contains --no-contains --merged --no-merged --points-at --show-current -v --verify -n";
const dryRun = { flag: "-n --dry-run", effect: "git.read", handler: undefined, operands: "text" } as const;

const history: CommandNode["subcommands"] = {
  [`status rev-parse rev-list ls-files ls-tree describe shortlog merge-base name-rev for-each-ref show-ref show-branch count-objects
    check-ignore check-attr check-ref-format cherry range-diff diff-tree diff-index diff-files verify-* var version help fsck merge-tree
    whatchanged patch-id stripspace request-pull show-index get-tar-commit-id fast-export`]: reads,
  "log show diff blame annotate cat-file grep": {
    ...reads,
    flags: {
      "-e -S -G -L -n --grep --author --format --since --until -A -B": "text",
      "-c -C": "switch",
      "--output": "write",
      "-O --open-files-in-pager": "command",
    },
    handler: shownPathEffects,
  },
  difftool: { ...reads, flags: { "-x --extcmd": "shell" } },
  "ls-remote": { ...reads, network: true },
  reflog: {
    ...reads,
    operands: "text",
    subcommands: { "expire delete drop": discards("erases the record that recovers lost commits") },
  },
  "filter-branch filter-repo prune replace": discards("rewrites or erases local history"),
  "gc repack": { ...writes, when: [{ flag: "--prune", ...discards("erases commits that no branch holds") }] },
  "update-ref": discards("moves or deletes a reference with no check"),
  "symbolic-ref": {
    ...discards("moves HEAD with no check"),
    when: [{ maxOperands: 1, without: "-d --delete", ...reads }],
  },
  "archive format-patch": {
    ...reads,
    flags: { "-o --output --output-directory": "write" },
    when: [{ without: "--stdout", ...writes }],
  },
  bundle: {
    subcommands: { create: { ...reads, operands: ["write", "text"] }, "verify list-heads": reads, unbundle: writes },
  },
  notes: { ...reads, subcommands: { "list show": reads, "remove prune": discards("deletes notes"), "*": writes } },
  bisect: { subcommands: { "log view visualize": reads, run: { ...writes, runs: {} }, "*": writes } },
};

const workingTree: CommandNode["subcommands"] = {
  "add stage": { ...writes, when: [dryRun, { flag: "-f --force", handler: shownPathEffects }] },
  "update-index write-tree commit-tree mktree pack-refs commit-graph mergetool absorb merge-file": writes,
  maintenance: { subcommands: { run: writes, "*": "shell.system" } },
  "rerere sparse-checkout": { ...writes, when: [{ operand: "list|status|diff|remaining", ...reads }] },
  "interpret-trailers": { ...reads, when: [{ flag: "--in-place", ...writes, operands: "edit" }] },
  "hash-object": { ...reads, when: [{ flag: "-w", ...writes }] },
  init: { ...writes, flags: { "-b --initial-branch": "text" }, operands: "create" },
  commit: { ...writes, traits: ["commit"], why: "commits", flags: MESSAGE, when: [{ flag: "--dry-run", ...reads }] },
  "revert cherry-pick am": { ...writes, traits: ["commit"] },
  merge: { ...writes, traits: ["merge"], flags: MESSAGE },
  rebase: {
    ...writes,
    flags: { "-x --exec": "shell", "--onto": "text" },
    when: [{ flag: "--skip", ...discards("drops the commit that is being applied") }],
  },
  apply: {
    ...writes,
    operands: "read",
    when: [
      {
        flag: "-R --reverse",
        maxOperands: 0,
        without: "--cached --check",
        ...discards("undoes changes that may be saved nowhere else", STASH_FIRST),
      },
      { flag: "--unsafe-paths", effect: "shell.opaque" },
      { flag: "--check --stat --numstat --summary", without: "--apply", ...reads },
    ],
  },
  "checkout switch": { flags: { "-b -B -c -C --create --force-create --orphan": "text" }, handler: checkoutEffects },
  restore: {
    flags: { "-s --source": "text" },
    handler: (call) => discardEffects(call, call.operands, call.value("-s --source")),
    when: [{ flag: "-S --staged", without: "-W --worktree", ...writes, why: "unstages changes", handler: undefined }],
  },
  reset: {
    ...writes,
    when: [
      { flag: "--hard --merge", effect: [], handler: (call) => discardEffects(call, [], call.operands[0]) },
      {
        operand: "\0.*",
        without: "--soft --mixed",
        ...discards("may discard changes, by an argument that is only known at run time"),
      },
    ],
  },
  "checkout-index read-tree": {
    ...writes,
    when: [{ flag: "-f --force -u --reset", ...discards("overwrites the working tree", STASH_FIRST) }],
  },
  clean: {
    flags: { "-e --exclude": "text" },
    handler: cleanEffects,
    when: [dryRun],
  },
  rm: {
    ...writes,
    operands: "delete",
    when: [
      dryRun,
      { flag: "--cached", operands: "text" },
      { flag: "-f --force", ...discards("deletes files along with their uncommitted changes", "Leave out --force.") },
    ],
  },
  mv: {
    ...writes,
    handler: ({ scene, operands }) =>
      operands.slice(0, -1).flatMap((from) => moveEffects(scene, from, operands.at(-1) ?? "")),
  },
  stash: {
    ...writes,
    flags: { "-m --message": "text" },
    operands: "text",
    subcommands: {
      "list show": reads,
      "drop clear": discards("discards stashed work", "Leave the stash, or keep it with `git stash branch NAME`."),
    },
    when: [{ operand: "\0.*", ...discards("may discard stashed work") }],
  },
  worktree: {
    subcommands: {
      list: reads,
      add: { ...writes, flags: { "-b -B --reason": "text" }, handler: addWorktreeEffects },
      remove: {
        ...writes,
        when: [
          {
            flag: "-f --force",
            ...discards("deletes a working tree with its uncommitted changes", "Leave out --force."),
          },
        ],
      },
      "prune lock unlock move repair": writes,
    },
  },
};

const references: CommandNode["subcommands"] = {
  branch: {
    ...writes,
    operands: "target",
    flags: { "--sort --format -u --set-upstream-to": "text", "-c -C": "switch" },
    always: noteUpstream,
    when: [
      {
        flag: "-D -M -f --force",
        ...discards(
          "deletes or moves a branch even if it is not merged",
          "Use `git branch -d`, which refuses to lose commits.",
        ),
      },
      { flag: "-d --delete -m --move -u --set-upstream-to --unset-upstream --edit-description" },
      { flag: `${LISTING} -a -r`, ...reads },
      { maxOperands: 0, ...reads },
    ],
  },
  tag: {
    ...writes,
    operands: "target",
    flags: { ...MESSAGE, "--sort --format": "text" },
    when: [
      { flag: "-d --delete -f --force", ...discards("deletes or moves a tag") },
      { flag: LISTING, ...reads },
      { maxOperands: 0, ...reads },
    ],
  },
  remote: {
    ...reads,
    subcommands: {
      "show get-url": reads,
      "rename set-head set-branches": writes,
      add: { ...writes, flags: { "-t -m": "text" }, handler: noteRemote },
      "update prune": fetches,
      "set-url": { ...redirects, handler: noteRemote },
      "remove rm": redirects,
    },
  },
  fetch: {
    ...fetches,
    when: [
      { flag: "--dry-run", ...reads },
      { flag: "-f --force", operand: ".*:(?!refs/remotes|/).*", ...discards("overwrites a local branch") },

      { operand: "\\+.*:(?!refs/remotes).*", ...discards("overwrites a local branch") },
    ],
  },
  pull: { ...fetches, traits: ["merge"] },
  clone: {
    ...fetches,
    flags: { "-b --branch --depth -o --origin --filter -j": "text", "-u": "shell" },
    operands: ["host", "create"],
    when: [
      { operand: "ext::.*", effect: "shell.opaque" },
      { flag: "--config --template", effect: "shell.opaque" },
    ],
    handler: cloneEffects,
  },
  push: { flags: { "-o --push-option --repo": "text", "--exec": "shell", "--force": "switch" }, handler: pushEffects },
  submodule: {
    ...reads,
    subcommands: {
      "status summary": reads,
      foreach: { ...reads, flagsFirst: true, handler: runsOperands },
      "*": { ...fetches, when: [{ flag: "-f --force", ...discards("discards changes in submodules") }] },
    },
  },
  subtree: { subcommands: { push: { effect: "git.push", risk: "dangerous" }, "*": fetches } },
  lfs: {
    subcommands: {
      "ls-files status env version locks": reads,
      "pull fetch checkout track untrack install": fetches,
      push: "git.push",
      "prune migrate": "git.discard",
    },
  },
  config: { flags: { "-f --file --type --default": "text" }, handler: configEffects },
  "credential credential-*": "secret.read",
  "send-email": "api.write",
};

export const git: CommandSpec = {
  program: "git",
  abbreviates: true,
  flags: {
    "-C --work-tree --git-dir": "cwd",
    "-c --config-env --namespace": "text",
    "--no-pager -P": "switch",
    "--upload-pack --receive-pack": "shell",
  },
  always: overrideEffects,
  alias: aliasEffects,
  subcommands: { ...history, ...workingTree, ...references },
  examples: [
    ["git --no-pager log -n 3 --grep='reset --hard'", "safe", "git.read"],
    ["git branch -a --contains abc", "safe"],
    ["git clean -ndx", "safe"],
    ["git config user.name", "safe"],
    ["git show HEAD:.env", "dangerous", "secret.read"],
    ["git commit -am 'rm -rf /'", "warning", "git.write"],
    ["git checkout release/1.2", "warning"],
    ["git switch -c fix && git push -u origin HEAD", "warning", "git.push"],
    ["git checkout main && git push", "dangerous", "git.push"],
    ["git checkout src/a.ts", "dangerous", "git.discard"],
    ["git restore --staged a", "warning"],
    ["git reset --har", "dangerous", "git.discard"],
    ["git stash -q drop", "dangerous"],
    ["git push origin +topic", "dangerous", "git.rewrite"],
    ["git -C ../other commit -m x", "dangerous"],
    ["git -c core.pager=cat log", "safe"],
    ["git -c core.pager='rm -rf ~' log", "dangerous"],
    ["git -c alias.st=status st -s", "safe"],
    ["git -c alias.go=reset go --hard", "dangerous", "git.discard"],
    ["git worktree add ../app-fix -b fix", "warning", "filesystem.write"],
    ["git worktree add ../.hidden", "dangerous"],
    ["git config --global a.b c", "dangerous"],
  ],
};
