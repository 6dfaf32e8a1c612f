import { expect, test } from "vitest";
import { Intake } from "./intake.ts";

function fill(intake, agent, bytes) {
  const releases = [];
  for (let release = intake.admit(agent, bytes, 0); release; release = intake.admit(agent, bytes, 0))
    releases.push(release);
  return releases;
}

test("one agent's flood leaves room for another, and room comes back", () => {
  const intake = new Intake();
  const [release] = fill(intake, "flood", 100);
  expect(intake.admit("quiet", 100, 0)).toBeDefined();
  release();
  expect(fill(intake, "flood", 100)).toHaveLength(1);
});

test("many agents with large messages hold 128 MiB at most", () => {
  const intake = new Intake();
  const held = Array.from({ length: 100 }, (_, index) => fill(intake, `agent${index}`, 512 * 1024)).flat();
  expect(held).toHaveLength(256);
});

test("an agent cools off for a moment, alone", () => {
  const intake = new Intake();
  intake.coolOff("flood", 1000);
  expect(
    [intake.admit("flood", 1, 1050), intake.admit("quiet", 1, 1050), intake.admit("flood", 1, 1100)].map(Boolean),
  ).toEqual([false, true, true]);
});
