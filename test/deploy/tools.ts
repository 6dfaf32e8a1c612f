import { execFileSync, spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { cacheDir, findOnPath } from "#client/search-path";

const CONDA_PACKAGES = {
  "docker-compose": "docker-compose",
  helm: "kubernetes-helm",
  "kube-apiserver": "kubernetes-server>=1.33",
  etcd: "etcd",
  tofu: "opentofu",
  kubectl: "kubernetes-client",
};
type Tool = keyof typeof CONDA_PACKAGES;

const CONDA_CLIENT = "micromamba";

const prefixOf = (name: Tool) => join(cacheDir(), "test-tools", name);
const find = (name: string) =>
  [join(prefixOf(name as Tool), "bin", name), findOnPath(name)].find((path) => path && existsSync(path));

/** Whether to skip for want of a program. In CI the test runs all the same, and fails. */
export function lacks(...names: string[]) {
  const missing = names.filter((name) => !find(name) && !(name in CONDA_PACKAGES && findOnPath(CONDA_CLIENT)));
  if (missing.length > 0) console.warn(`These tests need ${missing.join(" and ")}, which cannot be found.`);
  return missing.length > 0 && process.env.CI !== "true";
}

export function installFromConda(spec: string, prefix: string, ...more: string[]) {
  const options = ["--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge"];
  execFileSync(CONDA_CLIENT, ["create", ...options, ...more, spec]);
}

/** From PATH, or else from conda-forge by way of Holdpoint's cache. */
export function tool(name: Tool) {
  if (!find(name)) installFromConda(CONDA_PACKAGES[name], prefixOf(name));
  return find(name);
}

/** Runs a tool with `home` for all its configuration, so that it can find no cluster, engine or credentials. */
export function runTool(name: Tool, args: string[], home: string, env = {}) {
  const isolated = {
    HOME: home,
    KUBECONFIG: join(home, "kubeconfig"),
    DOCKER_HOST: `unix://${home}/no-engine`,
    ...env,
  };
  const { status, stdout, stderr } = spawnSync(tool(name), args, { env: isolated, encoding: "utf8" });
  if (status !== 0) throw new Error(`${name} ${args.join(" ")} failed:\n${stdout}${stderr}`);
  return { stdout, stderr };
}
