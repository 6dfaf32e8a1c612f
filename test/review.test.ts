import { spawn } from "node:child_process";
import { once } from "node:events";
import { afterAll, beforeAll, expect, test } from "vitest";
import { addHttpAgent, addPerson } from "./support/approvers.ts";
import { HOLDPOINT, PATIENTLY, Stack } from "./support/stack.ts";

let stack: Stack;
beforeAll(async () => {
  stack = await Stack.start({ files: { "notes/plan.txt": "the only copy\n" } });
});
afterAll(() => stack.dispose());

/** `holdpoint review` on a real pseudo-terminal, which util-linux's `script` provides. */
function startReview(agent: string) {
  const command = `${HOLDPOINT.map((part) => `'${part}'`).join(" ")} review --agent ${agent}`;
  const env = { PATH: process.env.PATH, HOME: process.env.HOME, NO_COLOR: "1", ...stack.env };
  const child = spawn("script", ["-qec", command, "/dev/null"], { env });
  let screen = "";
  let read = 0;
  child.stdout.on("data", (text) => {
    screen += text;
  });
  return {
    screen: () => screen,
    type: (keys: string) => child.stdin.write(keys),
    async answer(prompt: string, keys: string) {
      await expect.poll(() => screen.slice(read), { ...PATIENTLY, timeout: 20_000 }).toContain(prompt);
      read = screen.length;
      child.stdin.write(keys);
    },
    ended: once(child, "close").then(([code]) => code),
  };
}

test("keys typed ahead and a bare Enter answer nothing, and an agent's text cannot restyle the screen", async () => {
  const agent = await addHttpAgent(stack, "typist");
  await agent.propose("ahead", "rm -rf x # \u001b[2J", { reason: "tidy\nup" });
  const review = startReview("typist");
  review.type("a\na\na");
  await review.answer("[q]uit", "\r");
  await review.answer("[q]uit", "q\r");
  expect(await review.ended).toBe(0);
  expect(review.screen()).toContain("rm -rf x # \\u{1b}[2J");
  expect(review.screen()).toContain("agent says: tidy\\nup");
  expect((await agent.status("ahead")).state).toBe("pending");
});

test("a person edits, approves, grants, confirms and rejects a group", async () => {
  const agent = await addHttpAgent(stack, "worker");
  await agent.propose("edited", "rm -rf a");
  await agent.propose("granted", "rm -rf b");
  await agent.propose("live", "rm -rf live", { context: { environment: "production" } });
  for (const id of ["spam1", "spam2"]) await agent.propose(id, `rm -rf ${id}`);
  const review = startReview("worker");
  for (const [prompt, keys] of [
    ["[q]uit", "e"],
    ["Change it to", "/old"],
    ["Type y", "y"],
    ["[q]uit", "a"],
    ["[q]uit", "g"],
    ["how long", "3 times"],
    ["Type y", "y"],
    ["[q]uit", "a"],
    ["to approve:", "yes"],
    ["[q]uit", "a"],
    ["to approve:", stack.path("live")],
    ["reject it and 1 like it", "x"],
    ["A note", "stop that"],
  ]) {
    await review.answer(prompt, `${keys}\r`);
  }
  expect(await review.ended).toBe(0);
  expect((await agent.status("edited")).next).toContain("instead: rm -rf a/old");
  expect(await stack.json("grants")).toMatchObject([{ request: "granted", uses: 3 }]);
  expect(review.screen()).toContain("was not counted");
  expect((await agent.status("live")).state).toBe("approved");
  expect((await agent.status("spam2")).next).toContain("stop that");
});

test("an answer meant for a request that a colleague has ended does not fall on the next", async () => {
  const agent = await addHttpAgent(stack, "shared");
  for (const id of ["taken", "bystander"]) await agent.propose(id, `rm -rf ${id}`);
  const review = startReview("shared");
  await review.answer("[q]uit", "e\r");
  await review.answer("Change it to", "/old\r");
  await expect.poll(review.screen, PATIENTLY).toContain("Type y");
  await (await addPerson(stack, "colleague")).vote("taken", "reject");
  await review.answer("Type y", "y\r");
  // After an edit, the same request usually comes again to be approved.
  await review.answer("Enter", "a\r");
  await review.answer("[q]uit", "q\r");
  expect(await review.ended).toBe(0);
  expect((await agent.status("bystander")).state).toBe("pending");
});

test("the rehearsed diff is on the screen", async () => {
  await (await addHttpAgent(stack, "differ")).hold("diff", "rm -rf notes");
  const review = startReview("differ");
  await review.answer("[q]uit", "s\r");
  expect(await review.ended).toBe(0);
  expect(review.screen()).toMatch(/deleted notes\/plan.txt.*-the only copy.*measured/s);
});

test("without a terminal it refuses", async () => {
  expect(await stack.cli("review")).toMatchObject({ code: 2, stderr: expect.stringContaining("terminal") });
});
