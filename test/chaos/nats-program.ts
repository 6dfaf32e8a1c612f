import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { cacheDir, findProgram } from "../../packages/cli/src/programs/obtain.ts";

const DEBIAN_13 = "trixie";
const DEBIAN_KEYS = "/usr/share/keyrings/debian-archive-keyring.gpg";

/** Holdpoint refuses a cluster of NATS 2.9, which Debian 12 has. There, Debian 13's server is unpacked into the cache. */
export function clusterNatsProgram() {
  const usual = findProgram("nats-server");
  if (!/\bv?2\.\d\./.test(execFileSync(usual, ["--version"], { encoding: "utf8" }))) return usual;
  const program = join(cacheDir(), `nats-server-${DEBIAN_13}`);
  if (existsSync(program)) return program;
  mkdirSync(cacheDir(), { recursive: true });
  const folder = mkdtempSync(`${program}-`);
  try {
    renameSync(unpackFromDebian(folder), program);
    return program;
  } catch (cause) {
    throw new Error("A cluster needs NATS 2.10 or later. Name one in HOLDPOINT_NATS_SERVER.", { cause });
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** From the machine's own mirror, with private package lists, so it needs no root and changes nothing else. */
function unpackFromDebian(folder: string) {
  const run = (program: string, ...args: string[]) =>
    execFileSync(program, args, { cwd: folder, encoding: "utf8", stdio: "pipe" });
  const mirrors = run("apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)", "Release: bookworm");
  writeFileSync(
    join(folder, "sources.list"),
    `deb [signed-by=${DEBIAN_KEYS}] ${mirrors.split("\n")[0]} ${DEBIAN_13} main\n`,
  );
  mkdirSync(join(folder, "lists", "partial"), { recursive: true });
  const options = [
    `Dir::Etc::SourceList=${folder}/sources.list`,
    "Dir::Etc::SourceParts=-",
    `Dir::State::Lists=${folder}/lists`,
    `Dir::Cache=${folder}/lists`,
    "Acquire::Retries=3",
  ].flatMap((option) => ["-o", option]);
  run("apt-get", ...options, "update");
  run("apt-get", ...options, "download", `nats-server/${DEBIAN_13}`);
  const archive = readdirSync(folder).find((file) => file.endsWith(".deb"));
  run("dpkg-deb", "--extract", archive, ".");
  return join(folder, "usr", "sbin", "nats-server");
}
