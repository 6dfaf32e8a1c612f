import { existsSync } from "node:fs";
import { afterAll, expect, test } from "vitest";
import { addHttpAgent, addPerson } from "./support/approvers.ts";
import { Stack } from "./support/stack.ts";

let stack: Stack;
afterAll(() => stack.dispose());

test("an approval that was counted stops counting once its key is retired", async () => {
  const policy = "approvals: { routes: [{ id: two, quorum: 2 }] }";
  stack = await Stack.start({ policy, files: { "src/a.ts": "a\n" } });
  const [alice, bob] = [await addPerson(stack, "alice"), await addPerson(stack, "bob")];
  const agent = await addHttpAgent(stack, "builder");
  await agent.hold("waiting", "rm -rf src");
  expect(await alice.approve("waiting")).toBe("pending");

  await stack.process.stop();
  for (const step of ["add", "use", "retire"]) await stack.json("setup", "keys", step);
  await stack.up();

  expect(await bob.approve("waiting")).toBe("pending");
  expect((await bob.read("waiting")).routes[0].approvedBy).toEqual(["bob"]);
  expect(existsSync(stack.path("src"))).toBe(true);
  await alice.approve("waiting");
  expect((await agent.settled("waiting")).state).toBe("succeeded");
});
