/** For each library that is loaded on first use: a command that needs it, and what the answer says only if it loaded. */
export const NEEDS_A_LIBRARY: [library: string, command: string, said: string][] = [
  ["yaml", "kubectl delete pod web", "prod-eu"],
  ["acorn", `node -e 'require("fs").rmSync("/srv/a")'`, "/srv/a"],
  ["@lezer/python", `python3 -c 'import os; os.remove("/srv/" + "b")'`, "/srv/b"],
  ["prismjs", `perl -e 'unlink "/srv/c"'`, "/srv/c"],
  ["@ruby/prism", `ruby -e 'File.delete("/srv/d")'`, "/srv/d"],
  ["libpg-query", "psql -c 'DELETE FROM drafts'", "drafts"],
];

/** The home folder's files, for those commands. */
export const HOME_FILES = { ".kube/config": "current-context: prod-eu\n" };
