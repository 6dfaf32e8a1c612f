import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { locateServer, saveCredential } from "./locate.ts";

test("a hook uses the credential of its latest install", () => {
  const [state, url] = [mkdtempSync(join(tmpdir(), "locate-")), "http://127.0.0.1:1"];
  onTestFinished(() => {
    rmSync(state, { recursive: true });
    vi.unstubAllEnvs();
  });
  const installWith = (token?: string, identity?: string) => {
    vi.stubEnv("HOLDPOINT_TOKEN", token).stubEnv("HOLDPOINT_IDENTITY", identity);
    saveCredential(state, url);
    vi.stubEnv("HOLDPOINT_TOKEN", undefined);
    return locateServer({ state, url }).token;
  };
  expect([
    installWith("first"),
    installWith(),
    installWith("second", "/oidc"),
    installWith(undefined, "/oidc"),
  ]).toEqual(["first", "first", "second", { identity: "/oidc" }]);
});
