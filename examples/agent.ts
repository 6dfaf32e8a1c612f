// An agent on the SDK. With `holdpoint up` running in a project, run it there: npx tsx agent.ts
import { writeFile } from "node:fs/promises";
import { check, connect, RefusedError } from "@holdpoint/client";

async function main(): Promise<void> {
  // `check` needs no server.
  const decision = await check("git push --force");
  console.log(`git push --force: ${decision.verdict}`);

  const holdpoint = await connect({ defaults: { session: "example" } });

  // Holdpoint runs this one, in its sandbox.
  const listing = await holdpoint.run("ls");
  console.log(`ls: ${listing.state}\n${listing.result?.stdout}`);

  // The agent runs these itself, once they are allowed.
  const save = holdpoint.guard(
    (path: string, content: string) => writeFile(path, content, { signal: holdpoint.signal }),
    {
      describe: (path, content) => ({ kind: "file", op: "write", path, content }),
    },
  );
  for (const path of ["example.txt", ".git/config"]) {
    try {
      await save(path, "hello\n");
      console.log(`${path}: saved`);
    } catch (error) {
      if (!(error instanceof RefusedError)) throw error;
      console.log(`${path}: ${error.message}`);
    }
  }

  await holdpoint.close();
}

void main();
