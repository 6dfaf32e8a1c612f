import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { sha256 } from "#protocol";
import { PROGRAMS } from "./catalogue.ts";
import { fromRelease, installersFor } from "./installers.ts";
import { findProgram, findSandbox, obtainProgram, obtainSandbox } from "./obtain.ts";

let scratch: string;

function program(path: string, script = "") {
  mkdirSync(join(scratch, path, ".."), { recursive: true });
  writeFileSync(join(scratch, path), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  return join(scratch, path);
}

beforeEach(() => {
  scratch = mkdtempSync(join(tmpdir(), "holdpoint-programs-"));
  vi.stubEnv("HOLDPOINT_CACHE", join(scratch, "cache"));
  for (const { setting } of Object.values(PROGRAMS)) vi.stubEnv(setting, "");
  vi.spyOn(console, "error").mockImplementation(() => {});
});
afterEach(() => {
  vi.unstubAllEnvs();
  rmSync(scratch, { recursive: true });
});

test("a setting comes before PATH, and PATH before the cache", () => {
  vi.stubEnv("PATH", join(scratch, "path"));
  expect(findProgram("temporal")).toBeUndefined();
  for (const path of ["cache/bin/temporal", "path/temporal"]) {
    const placed = program(path);
    expect(findProgram("temporal")).toBe(placed);
  }
  vi.stubEnv("HOLDPOINT_TEMPORAL_CLI", program("named"));
  expect(findProgram("temporal")).toBe(join(scratch, "named"));
});

test("package managers that the machine has come before the makers' release", () => {
  vi.stubEnv("PATH", join(scratch, "path"));
  const sources = (name) => installersFor(name, PROGRAMS[name]).map(({ source }) => source);
  expect(sources("temporal")).toEqual(["its makers' release"]);
  for (const manager of ["apt-get", "dpkg-deb", "conda", "brew"]) program(`path/${manager}`);
  expect(sources("temporal")).toEqual(["conda-forge", "Homebrew", "its makers' release"]);
  expect(sources("nats-server")).toEqual(["apt", "Homebrew", "its makers' release"]);
});

test("what Homebrew installs is found in the cache from then on", async () => {
  vi.stubEnv("PATH", join(scratch, "path"));
  program("cellar/bin/nats-server", "echo v2.14.5");
  program("path/brew", `[ "$1" = install ] || echo ${scratch}/cellar`);
  expect(execFileSync(await obtainProgram("nats-server"), { encoding: "utf8" })).toBe("v2.14.5\n");
  expect(findProgram("nats-server")).toBe(join(scratch, "cache/bin/nats-server"));
});

test("a NATS server that cannot sync is passed over on PATH and in the cache, and refused by name", async () => {
  vi.stubEnv("PATH", join(scratch, "path"));
  const old = ["path", "cache/bin"].map((folder) => program(`${folder}/nats-server`, "echo nats-server: v2.9.10"));
  program("cellar/bin/nats-server", "echo nats-server: v2.10.0");
  program("path/brew", `[ "$1" = install ] || echo ${scratch}/cellar`);
  expect(execFileSync(await obtainProgram("nats-server"), { encoding: "utf8" })).toContain("v2.10.0");
  vi.stubEnv("HOLDPOINT_NATS_SERVER", old[0]);
  await expect(obtainProgram("nats-server")).rejects.toThrow("is version 2.9.10, and 2.10 or later is needed");
});

test("a bubblewrap without overlays serves only while no newer one can be had, or works", async () => {
  vi.stubEnv("PATH", join(scratch, "path"));
  const old = program("path/bwrap", "echo bubblewrap 0.8.0");
  program("path/micromamba", `echo tried >> ${scratch}/attempts; exit 1`);
  expect([await obtainSandbox(), await obtainSandbox()]).toEqual([old, old]);
  expect(readFileSync(join(scratch, "attempts"), "utf8")).toBe("tried\n");
  program("cache/bin/bwrap", '[ "$1" = --version ] && echo bubblewrap 0.11.1');
  expect(findSandbox()).toBe(old);
  const recent = program("cache/bin/bwrap", "echo bubblewrap 0.11.1");
  expect(await obtainSandbox()).toBe(recent);
});

test("when every source fails, the error says what to install and why each failed", async () => {
  vi.stubEnv("PATH", join(scratch, "path"));
  program("path/micromamba", "echo no such package >&2; exit 1");
  await expect(obtainProgram("bwrap")).rejects.toThrow(
    /Install bubblewrap.*HOLDPOINT_BWRAP.*conda-forge: no such package/s,
  );
  expect(readdirSync(join(scratch, "cache"), { recursive: true })).toEqual(["bin"]);
});

test("a release is unpacked only if its checksum is the listed one", async () => {
  program("made/tool-1/tool", "echo released");
  const archive = execFileSync("tar", ["-czf", "-", "-C", join(scratch, "made"), "tool-1"]);
  const files = {
    "/tool.tar.gz": archive,
    "/right": `${sha256("other")}  other.tar.gz\n${sha256(archive)}  tool.tar.gz\n`,
    "/wrong": `${sha256("other")}  tool.tar.gz\n`,
    "/unlisted": "",
  };
  const server = createServer((request, response) => response.end(files[request.url])).listen(0, "127.0.0.1");
  await once(server, "listening");
  const release = {
    folderUrl: `http://127.0.0.1:${server.address().port}`,
    archive: "tool.tar.gz",
    member: "tool-1/tool",
  };
  try {
    for (const checksums of ["wrong", "unlisted"]) {
      await expect(fromRelease({ ...release, checksums }, scratch)).rejects.toThrow(/does not match/);
    }
    expect(readdirSync(scratch)).toEqual(["made"]);
    expect(readFileSync(await fromRelease({ ...release, checksums: "right" }, scratch), "utf8")).toContain("released");
  } finally {
    server.close();
  }
});
