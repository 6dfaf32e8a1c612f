/** Variables that move a folder of the home folder, each with where it then lies below the variable's value. */
const MOVED: Record<string, readonly [variable: string, below?: string]> = {
  ".cargo": ["CARGO_HOME"],
  go: ["GOPATH"],
  ".config": ["XDG_CONFIG_HOME"],
  ".local/share": ["XDG_DATA_HOME"],
  ".claude": ["CLAUDE_CONFIG_DIR"],
  ".codex": ["CODEX_HOME"],
  ".gemini": ["GEMINI_CLI_HOME", "/.gemini"],
  ".copilot": ["COPILOT_HOME"],
  ".pi/agent": ["PI_CODING_AGENT_DIR"],
};

/** Where a path that is usually this one, from the home folder, lies under these variables. */
export function atHome(path: string, home: string, env: Record<string, string | undefined>): string {
  const under = (folder: string, rest: string): string => folder.replace(/\/$/, "") + rest;
  for (const [folder, [variable, below = ""]] of Object.entries(MOVED)) {
    const moved = env[variable]?.split(":")[0]?.replace(/^~(?=\/|$)/, () => home);
    if (moved && `${path}/`.startsWith(`${folder}/`)) return under(moved, below + path.slice(folder.length));
  }
  return under(home, `/${path}`);
}
