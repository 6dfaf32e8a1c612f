import { execFile } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { mkdir, readdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { findOnPath, isExecutable } from "#client/search-path";
import { sha256 } from "#protocol";
import type { ProgramSources, Release } from "./catalogue.ts";

const INSTALL_MS = 10 * 60_000;
const DEBIAN_VERSION = "/etc/debian_version";
const DEBIAN_KEYS = "/usr/share/keyrings/debian-archive-keyring.gpg";

export interface Installer {
  source: string;
  /** Installs into an empty folder, needing no root, and returns the program's path. */
  install(folder: string): Promise<string>;
}

async function run(program: string, args: string[], cwd: string): Promise<string> {
  return (await promisify(execFile)(program, args, { cwd, timeout: INSTALL_MS, maxBuffer: 2 ** 26 })).stdout;
}

/** The ways to get a program on this machine, in the order in which to try them. */
export function installersFor(name: string, sources: ProgramSources): Installer[] {
  const { debian, fromDebian13, conda, homebrew, release } = sources;
  const installers: Installer[] = [];
  const condaClient = ["micromamba", "mamba", "conda"].find((client) => findOnPath(client));
  if (debian && findOnPath("apt-get") && findOnPath("dpkg-deb")) {
    const from = fromDebian13 && isDebian12() ? fromTrixie : fromApt;
    installers.push({ source: "apt", install: (folder) => from(debian, name, folder) });
  }
  if (conda && condaClient) {
    installers.push({ source: "conda-forge", install: (folder) => fromConda(condaClient, conda, name, folder) });
  }
  if (homebrew && findOnPath("brew")) {
    installers.push({ source: "Homebrew", install: (folder) => fromHomebrew(homebrew, name, folder) });
  }
  if (release) {
    const forThisMachine = release(process.platform, process.arch === "x64" ? "amd64" : process.arch);
    installers.push({ source: "its makers' release", install: (folder) => fromRelease(forThisMachine, folder) });
  }
  return installers;
}

function isDebian12(): boolean {
  return existsSync(DEBIAN_VERSION) && readFileSync(DEBIAN_VERSION, "utf8").startsWith("12.");
}

/** With package lists of its own: the system's may be stale, and only root could refresh them. */
async function fromApt(packageName: string, name: string, folder: string, settings: string[] = []): Promise<string> {
  const lists = join(folder, "lists");
  await mkdir(join(lists, "partial"), { recursive: true });
  const own = [`Dir::State::Lists=${lists}`, `Dir::Cache=${lists}`, "Acquire::Retries=3"];
  const options = [...own, ...settings].flatMap((setting) => ["-o", setting]);
  // One unreachable source fails the update, although another may have the package.
  await run("apt-get", [...options, "update"], folder).catch(() => "");
  await run("apt-get", [...options, "download", packageName], folder);
  const archive = (await readdir(folder)).find((file) => file.endsWith(".deb")) ?? `${packageName}.deb`;
  await run("dpkg-deb", ["--extract", archive, "."], folder);
  await Promise.all([lists, join(folder, archive)].map((path) => rm(path, { recursive: true, force: true })));
  const inSbin = join(folder, "usr", "sbin", name);
  return isExecutable(inSbin) ? inSbin : join(folder, "usr", "bin", name);
}

/** From the machine's own mirror, checked against Debian's keys. */
async function fromTrixie(packageName: string, name: string, folder: string): Promise<string> {
  const query = ["indextargets", "--no-release-info", "--format", "$(REPO_URI)", "Release: bookworm"];
  const mirrors = new Set((await run("apt-get", query, folder)).split("\n").filter(Boolean));
  const sources = join(folder, "sources.list");
  await writeFile(sources, [...mirrors].map((url) => `deb [signed-by=${DEBIAN_KEYS}] ${url} trixie main\n`).join(""));
  return fromApt(`${packageName}/trixie`, name, folder, [`Dir::Etc::SourceList=${sources}`, "Dir::Etc::SourceParts=-"]);
}

async function fromConda(client: string, packageName: string, name: string, folder: string): Promise<string> {
  const prefix = join(folder, "env");
  const channel = ["--override-channels", "--channel", "conda-forge"];
  await run(client, ["create", "--yes", "--quiet", "--prefix", prefix, ...channel, packageName], folder);
  return join(prefix, "bin", name);
}

async function fromHomebrew(formula: string, name: string, folder: string): Promise<string> {
  await run("brew", ["install", formula], folder);
  return join((await run("brew", ["--prefix", formula], folder)).trim(), "bin", name);
}

export async function fromRelease({ folderUrl, archive, checksums, member }: Release, folder: string): Promise<string> {
  const listed = (await download(`${folderUrl}/${checksums}`))
    .toString()
    .split("\n")
    .map((line) => line.trim().split(/[ *]+/))
    .find(([, file]) => file === archive)?.[0];
  const bytes = await download(`${folderUrl}/${archive}`);
  if (sha256(bytes) !== listed) throw new Error(`${archive} does not match the checksum in ${checksums}`);
  await writeFile(join(folder, archive), bytes);
  await run("tar", ["-xzf", archive, member], folder);
  await rm(join(folder, archive));
  return join(folder, member);
}

async function download(url: string): Promise<Buffer> {
  const response = await fetch(url, { signal: AbortSignal.timeout(INSTALL_MS) }).catch(() => undefined);
  if (!response?.ok) throw new Error(`cannot download ${url}${response ? ` (${response.status})` : ""}`);
  return Buffer.from(await response.arrayBuffer());
}
