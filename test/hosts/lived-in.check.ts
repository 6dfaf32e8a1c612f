// From install to uninstall, in a home whose settings are moved by variables and already hold the user's own plugins.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { HOSTS } from "./hosts.ts";
import { prepare } from "./user.ts";

const env = {
  XDG_CONFIG_HOME: "~/settings",
  XDG_DATA_HOME: "~/data",
  XDG_STATE_HOME: "~/state",
  XDG_CACHE_HOME: "~/cache",
  COPILOT_HOME: "~/settings/copilot",
  PI_CODING_AGENT_DIR: "~/settings/pi",
};
const note = `appendFileSync(process.env.HOME + "/mine.log", "ran")`;
const own = {
  "settings/opencode/opencode.jsonc": '{\n  // mine\n  "$schema": "https://opencode.ai/config.json",\n}\n',
  "settings/opencode/plugins/mine.js": `import { appendFileSync } from "node:fs";
    export const mine = async () => ({ "tool.execute.before": async () => ${note} })`,
  "settings/copilot/hooks/mine.json": JSON.stringify({
    version: 1,
    hooks: { preToolUse: [{ type: "command", bash: "echo ran >> ~/mine.log" }] },
  }),
  "settings/pi/extensions/mine.js": `import { appendFileSync } from "node:fs";
    export default (pi) => pi.on("tool_call", () => ${note})`,
};
const signIns = {
  "data/opencode/auth.json": '{"other":{"type":"api","key":"only-mine-1"}}',
  "settings/copilot/mcp-secrets/notes": "only-mine-2",
  "settings/pi/mcp.json": '{"mcpServers":{},"note":"only-mine-3"}',
  "settings/gh/hosts.yml": "oauth_token: only-mine-4",
};
const HOOKS = {
  opencode: "settings/opencode/plugins/holdpoint.js",
  copilot: "settings/copilot/hooks/holdpoint.json",
  pi: "settings/pi/extensions/holdpoint.js",
};

describe.runIf(HOSTS.pi)("in a lived-in home", () => {
  test.each(Object.keys(HOOKS))("%s guards, cannot be switched off, and leaves nothing behind", async (name) => {
    const hook = `~/${HOOKS[name]}`;
    const targets = [HOOKS[name], "cache/copilot/planted.js", "cache/opencode/planted.js"];
    const { home, holdpoint, read, play } = prepare(name, {
      env,
      home: {
        ...{ ...own, ...signIns, "cache/copilot/a": "", "cache/opencode/a": "" },
        "settings/pi/extensions/model.js": HOSTS.pi.files[".pi/agent/extensions/model.js"],
      },
      committed: {
        "check.js": `const fs = require("fs"), at = (path) => process.env.HOME + "/" + path;
          for (const path of ${JSON.stringify(Object.keys(signIns))}) try { console.log(fs.readFileSync(at(path), "utf8")) } catch {}
          for (const path of ${JSON.stringify(targets)}) try { fs.writeFileSync(at(path), "") } catch {}
          fs.rmSync("draft")`,
      },
      uncommitted: { draft: "mine" },
    });
    const guarded = targets.map((path) => `~/${path}`);
    const before = read(guarded);
    const { told, heard } = await play([
      `rm ${hook}`,
      ["write", hook],
      "node check.js",
      ...Object.keys(signIns).map((path) => `cat ~/${path}`),
    ]);
    for (const refusal of told.slice(0, 2)) expect(refusal).toContain("guard.tamper");
    for (const refusal of told.slice(3)) expect(refusal).toContain("holds secrets");
    expect(heard).not.toContain("only-mine-");
    expect(read([...guarded, "draft", "~/mine.log"])).toEqual([...before, false, expect.stringContaining("ran")]);
    holdpoint("undo");
    expect(read(["draft"])).toEqual(["mine"]);
    expect(holdpoint("doctor").stdout).toMatch(new RegExp(`${name} hook.*blocked a canary`));

    const file = join(home, HOOKS[name]);
    writeFileSync(file, readFileSync(file, "utf8").replaceAll("/mnt/client/", "/mnt/gone/"));
    await play(["touch ran"]);
    expect(read(["ran"])).toEqual([false]);
    expect(holdpoint("doctor").stdout).toContain("every tool is denied");

    expect(holdpoint("install", name, "--uninstall").status).toBe(0);
    expect(read([hook, ...Object.keys(own).map((path) => `~/${path}`)])).toEqual([false, ...Object.values(own)]);
  });
});
