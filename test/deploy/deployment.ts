import { execFileSync } from "node:child_process";
import { copyFileSync, existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { rootCertificates } from "node:tls";
import { parse } from "yaml";
import manifest from "../../package.json" with { type: "json" };
import { findProgram } from "../../packages/cli/src/programs/obtain.ts";
import { launch } from "../support/processes.ts";
import { RawAgent } from "../support/raw-agent.ts";
import { HOLDPOINT, writeFiles } from "../support/stack.ts";
import { DockerHost } from "./docker-host.ts";
import { installFromConda } from "./tools.ts";

const CHECKOUT = "/srv/holdpoint";
export const [, BASE, NODE_MAJOR] = /^FROM (node:(\d+)\S*)/m.exec(readFileSync("deploy/Dockerfile", "utf8"));

/** docker-compose.yml on a Docker host, in a copy of this checkout. stand-ins/ has all that is not real. */
export class Deployment {
  readonly host = new DockerHost();
  url: string;
  natsUrl: string;
  readonly #agents: RawAgent[] = [];

  /** Builds the stand-ins, fills the build cache, and starts no container. */
  async prepare() {
    await this.host.start();
    this.url = `http://127.0.0.1:${await this.host.forward(7420)}`;
    this.natsUrl = `nats://127.0.0.1:${await this.host.forward(7421)}`;
    this.#checkOut();
    await this.host.online(async () => {
      await this.#buildStandIns();
      await this.sh("docker compose build");
    });
    await this.wipe();
  }

  /** Leaves a machine that has never run Holdpoint, but whose build needs no download. */
  async wipe() {
    await this.host.wipe();
    await this.sh(`docker image rm holdpoint:${manifest.version}`);
  }

  #checkOut() {
    rmSync(this.file(), { recursive: true, force: true });
    mkdirSync(this.file(), { recursive: true });
    const names = execFileSync("git", ["ls-files", "--cached", "--others", "--exclude-standard", "-z"]);
    const present = String(names).split("\0").filter(existsSync);
    execFileSync("xargs", ["-0", "cp", "--parents", "--target-directory", this.file()], { input: present.join("\0") });
    writeFiles(this.file(), {
      ".env": `COMPOSE_FILE=docker-compose.yml:test/deploy/stand-ins/override.yml
HOLDPOINT_PUBLIC_URL=${this.url}
HOLDPOINT_NATS_PUBLIC_URL=${this.natsUrl}
`,
    });
  }

  async #buildStandIns() {
    const folder = `/srv/programs-${NODE_MAJOR}`;
    const programs = this.host.path(folder);
    if (!existsSync(programs)) {
      const partial = `${programs}.partial`;
      rmSync(partial, { recursive: true, force: true });
      installFromConda(`nodejs=${NODE_MAJOR}`, join(partial, "node"), "--relocate-prefix", "/usr/local/node");
      copyFileSync(findProgram("temporal"), join(partial, "temporal"));
      // npm must trust what it trusts on this machine.
      const extra = process.env.NODE_EXTRA_CA_CERTS ? readFileSync(process.env.NODE_EXTRA_CA_CERTS, "utf8") : "";
      writeFileSync(join(partial, "authorities.pem"), [...rootCertificates, extra].join("\n"));
      renameSync(partial, programs);
    }
    const { services } = parse(readFileSync("docker-compose.yml", "utf8"), { merge: true });
    const servers = ["nats", "postgres", "temporal", "temporal-schema", "clickhouse"];
    await this.sh("docker image inspect debian:bootstrapped || docker import /debian.tar debian:bootstrapped");
    for (const [target, tag] of [["node", BASE], ...servers.map((name) => [name, services[name].image])]) {
      await this.sh(`docker build --target ${target} --tag ${tag} --build-arg CHDB=${manifest.dependencies.chdb} \
        --build-context programs=${folder} --build-context support=test/support test/deploy/stand-ins`);
    }
  }

  /** A file in the checkout. */
  file(...path: string[]) {
    return this.host.path(CHECKOUT, ...path);
  }

  /** A file on a volume. */
  volume(name: string, ...path: string[]) {
    return this.host.path("/var/lib/docker/volumes", `holdpoint_${name}`, "_data", ...path);
  }

  /** Runs a script in the checkout. A failure comes with the end of each container's log. */
  sh(script: string) {
    return this.host.sh(`cd ${CHECKOUT}\n${script}`).catch(async (error) => {
      throw new Error(`${error.message}\n${await this.logs()}`);
    });
  }

  logs() {
    return this.host.sh(`cd ${CHECKOUT} && docker compose --ansi never logs --tail 10`);
  }

  /** The CLI on another machine, with one of the first tokens. */
  async cli(identity: "approver" | "operator", ...args: string[]) {
    const token = readFileSync(this.volume("secrets", "tokens", identity), "utf8").trim();
    const env = { HOLDPOINT_DIR: this.file("laptop"), HOLDPOINT_URL: this.url, HOLDPOINT_TOKEN: token };
    const { code, stdout, stderr } = await launch([...HOLDPOINT, "--json", ...args], { env }).finished;
    if (code !== 0) throw new Error(`holdpoint ${args.join(" ")} ended with ${code}:\n${stdout}${stderr}`);
    return JSON.parse(stdout);
  }

  async connect(credentials: RawAgent["credentials"]) {
    this.#agents.push(await RawAgent.connect(credentials));
    return this.#agents.at(-1);
  }

  async dispose() {
    await Promise.all(this.#agents.map((agent) => agent.connection.close()));
    await this.host.stop();
  }
}
