import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readdirSync, renameSync, rmdirSync, rmSync, writeFileSync } from "node:fs";
import { createServer, type Server } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { cacheDir } from "#client/search-path";
import { descendantsOf, type Launched, launch } from "../support/processes.ts";
import { lacks } from "./tools.ts";

const isRoot = process.getuid?.() === 0;
if (!isRoot) console.warn("These tests start a Docker engine of their own, which takes root.");
export const withoutDocker =
  lacks("debootstrap", "slirp4netns", "micromamba") || (!isRoot && process.env.CI !== "true");

const ROOT = join(cacheDir(), "test-tools", "docker-host");
const PACKAGES = "docker.io docker-cli docker-buildx docker-compose iptables openssl socat tini";
const CGROUPS = "/sys/fs/cgroup";
const CGROUP = "holdpoint-test";
const CLEAN_ENV = ["env", "-i", "PATH=/usr/sbin:/usr/bin", "HOME=/root"];

const BOOT = `
  mount --bind "$0" "$0" && cd "$0"
  mount -t proc proc proc && mount -t sysfs sysfs sys && mount -t tmpfs tmpfs run
  mount --rbind /dev dev && mount --rbind ${CGROUPS} .${CGROUPS}
  ip link set lo up
  pivot_root . mnt && umount --lazy /mnt && mount --make-rshared /
  exec tini -- dockerd --cgroup-parent /${CGROUP}`;

async function succeed(command: string[]) {
  const { code, stdout, stderr } = await launch(command).finished;
  if (code !== 0) throw new Error(`${command.at(-1)}\nended with ${code}:\n${stdout}${stderr}`);
  return stdout;
}

/** Debian 13 with Docker. It keeps a copy of the bare system, from which the stand-in images are made. */
async function install() {
  const partial = `${ROOT}.partial`;
  rmSync(partial, { recursive: true, force: true });
  mkdirSync(partial, { recursive: true });
  // In namespaces, so that a failure leaves no mount or process behind.
  const script = `
    debootstrap --variant=minbase trixie "$0"
    rm "$0"/var/cache/apt/archives/*.deb
    printf '#!/bin/sh\\nexit 101\\n' > "$0/usr/sbin/policy-rc.d" && chmod +x "$0/usr/sbin/policy-rc.d"
    tar -cf "$0.tar" --one-file-system -C "$0" . && mv "$0.tar" "$0/debian.tar"
    DEBIAN_FRONTEND=noninteractive chroot "$0" apt-get install --yes --no-install-recommends ${PACKAGES}`;
  await succeed(["unshare", "--mount", "--pid", "--kill-child", "--mount-proc", "sh", "-ec", script, partial]);
  // Where slirp4netns answers.
  writeFileSync(join(partial, "etc/resolv.conf"), "nameserver 10.0.2.3\n");
  renameSync(partial, ROOT);
}

function removeCgroup(path: string) {
  if (!existsSync(path)) return;
  for (const entry of readdirSync(path, { withFileTypes: true })) {
    if (entry.isDirectory()) removeCgroup(join(path, entry.name));
  }
  rmdirSync(path);
}

/**
 * A machine that runs Docker: a root file system in Holdpoint's cache, with its own mounts, processes and network. So
 * this machine's engine, bridges and firewall are untouched, and nothing outlives the test. Images stay for the next run.
 */
export class DockerHost {
  #engine: Launched;
  #init: string;
  readonly #forwarders: Server[] = [];

  async start() {
    if (!existsSync(ROOT)) await install();
    this.#engine = launch([
      ...["setpriv", "--pdeathsig", "KILL", "flock", "--no-fork", "--nonblock", "--verbose", ROOT],
      ...["unshare", "--mount", "--net", "--pid", "--ipc", "--uts", "--kill-child"],
      ...[...CLEAN_ENV, "sh", "-ec", BOOT, ROOT],
    ]);
    await this.#engine.printed(/API listen on/);
    this.#init = String(descendantsOf(this.#engine.child.pid)[0].pid);
    await this.wipe();
  }

  /** Where this machine sees one of the host's files. */
  path(...inside: string[]) {
    return join(ROOT, ...inside);
  }

  #enter(...command: string[]) {
    return ["--target", this.#init, "--mount", "--net", "--pid", "--ipc", "--uts", ...CLEAN_ENV, ...command];
  }

  /** Runs a script there, and returns its output. Fails if any of its commands does. */
  sh(script: string) {
    return succeed(["nsenter", ...this.#enter("bash", "-euo", "pipefail", "-c", script)]);
  }

  /** Leaves only the images. */
  async wipe() {
    await this.sh(`
      docker ps --all --quiet | xargs --no-run-if-empty docker rm --force
      docker volume prune --all --force
      docker network prune --force
      docker image prune --force`);
  }

  /** The host has a route out only during this, for builds to download their packages. */
  async online(work: () => Promise<unknown>) {
    const options = ["--configure", "--mtu=65520", "--disable-host-loopback", "--ready-fd=1"];
    const uplink = launch(["setpriv", "--pdeathsig", "KILL", "slirp4netns", ...options, this.#init, "uplink"]);
    try {
      await uplink.printed(/^1/m);
      await work();
    } finally {
      await uplink.stop();
    }
  }

  /** Offers a port of the host's loopback on a free one of this machine's, as `ssh -L` would. */
  async forward(port: number) {
    const server = createServer((socket) => {
      const relay = spawn("nsenter", this.#enter("socat", "-", `TCP:127.0.0.1:${port}`));
      pipeline(socket, relay.stdin, () => {});
      pipeline(relay.stdout, socket, () => {});
    });
    this.#forwarders.push(server);
    await once(server.listen(0, "127.0.0.1"), "listening");
    return server.address().port;
  }

  async stop() {
    for (const server of this.#forwarders) server.close();
    if (!this.#init) return;
    try {
      await this.wipe();
      await this.sh("docker builder prune --force --keep-storage 5GB");
    } finally {
      process.kill(Number(this.#init), "SIGTERM");
      await this.#engine.finished;
      // Version 2 has one hierarchy, and version 1 has one for each controller.
      for (const hierarchy of [".", ...readdirSync(CGROUPS)]) removeCgroup(join(CGROUPS, hierarchy, CGROUP));
    }
  }
}
