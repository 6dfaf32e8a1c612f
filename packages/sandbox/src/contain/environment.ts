import { isWithin } from "#protocol";

/** Variables that say where toolchains are, or how to show text. None holds a credential. */
const KEPT = [
  ...["PATH", "USER", "LOGNAME", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "SSL_CERT_FILE", "SSL_CERT_DIR"],
  ...["NODE_EXTRA_CA_CERTS", "JAVA_HOME", "GOROOT", "GOPATH", "CARGO_HOME", "RUSTUP_HOME", "PYENV_ROOT", "NVM_DIR"],
  ...["VOLTA_HOME", "ASDF_DIR", "VIRTUAL_ENV", "CONDA_PREFIX", "DOTNET_ROOT"],
  ...["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"],
];

/** Nobody is at a terminal, so nothing may wait for one. */
const FIXED = { TERM: "dumb", PAGER: "cat", GIT_EDITOR: "true", GIT_TERMINAL_PROMPT: "0", SHELL: "/bin/bash" };

export type Variables = Record<string, string>;

/** The executor's environment, scrubbed down to the known and the named. */
export function scrubbed(env: NodeJS.ProcessEnv, named: string[]): Variables {
  const kept = [...KEPT, ...named].flatMap((name) => (env[name] === undefined ? [] : [[name, env[name]]]));
  return { ...FIXED, PATH: "/usr/local/bin:/usr/bin:/bin", ...Object.fromEntries(kept) };
}

/** An account without a real home, as services often have, gets one in the sandbox. */
export function homeOf(env: NodeJS.ProcessEnv): string {
  const home = env.HOME?.replace(/\/+$/, "") ?? "";
  const system = ["/usr", "/bin", "/sbin", "/etc", "/dev", "/proc"].some((folder) => isWithin(home, folder));
  return home.startsWith("/") && home !== "/tmp" && !system ? home : "/home/holdpoint";
}
