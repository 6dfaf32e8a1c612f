// Drives a sandbox in a process of its own, which a test can run as another user or kill.
import { execFileSync } from "node:child_process";
import { CODE, commitAll, Rig, snapshot } from "./sandbox.ts";

const [task, root, id = "", digest = ""] = process.argv.slice(2);

if (task === "apply") await (await Rig.make({ root })).sandbox.changes.apply(id, digest);
else {
  const rig = await Rig.make({
    atHome: true,
    files: {
      "package.json": JSON.stringify({ scripts: { test: "node test.js" } }),
      "test.js": "console.log('passed')",
      ".gitignore": ".env\n",
      ".env": "TOKEN=hunter2",
      "shut/old": "old",
    },
  });
  commitAll(rig.workspace);
  execFileSync("chmod", ["555", rig.path("shut")]);
  const before = JSON.stringify(snapshot(rig.path("shut")));
  const test = await rig.run("npm test");
  const secret = await rig.run("cat .env", { effects: CODE });
  const modes = await rig.run("chmod u+w shut; rm shut/old; echo x > shut/new; chmod 200 shut/new; chmod 555 shut");
  await rig.sandbox.changes.undo(modes.id);
  const commit = await rig.run("echo more >> test.js && git commit -qam More");
  console.log(
    JSON.stringify({
      uid: process.getuid?.(),
      test: test.result,
      secret: secret.result,
      modes: modes.held?.impact.summary,
      restored: JSON.stringify(snapshot(rig.path("shut"))) === before,
      commit: commit.held?.effects.map(({ kind }) => kind),
      log: execFileSync("git", ["log", "-1", "--format=%an %s"], { cwd: rig.workspace, encoding: "utf8" }),
    }),
  );
  await rig.dispose();
}
