import type { CommandSpec } from "../../spec/types.ts";

export const otherVersionControl: CommandSpec = {
  program: "hg svn jj sl fossil",
  flags: { "-m --message -r --rev -l --limit": "text", "-R --repository --cwd": "cwd" },
  subcommands: {
    "status st log diff show info cat blame annotate list ls summary heads branches tags id root paths incoming outgoing proplist propget":
      "git.read",
    "add new describe mv move squash": "git.write",
    "op bookmark git": { subcommands: { "log list show": "git.read", fetch: { effect: "git.write", network: true } } },
    "update up checkout pull": {
      effect: "git.write",
      network: true,
      when: [{ flag: "-C --clean --force", effect: "git.discard" }],
    },
    "revert restore purge strip abandon cleanup": "git.discard",
    // Subversion's commit goes straight to the server.
    "commit ci push": { effect: "git.push", risk: "dangerous" },
  },
  examples: [
    ["hg status", "safe"],
    ["svn revert -R .", "dangerous", "git.discard"],
  ],
};
