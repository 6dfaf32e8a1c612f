import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { learnSecrets } from "./secrets.ts";

it("hides a remote's credential, and leaves git free to send it", async () => {
  const root = mkdtempSync(join(tmpdir(), "learn-"));
  onTestFinished(() => rmSync(root, { recursive: true }));
  mkdirSync(join(root, "shop/.git"), { recursive: true });
  writeFileSync(join(root, "shop/.git/config"), "url = https://me:planted-4c1f9e07@git.example.com/a.git\n");
  const { hidden, values } = await learnSecrets([join(root, "shop")], join(root, "state"));
  expect(hidden).toContainEqual({ value: "planted-4c1f9e07", placeholder: "[hidden:git]" });
  expect(values.map(({ value }) => value)).not.toContain("planted-4c1f9e07");
});
