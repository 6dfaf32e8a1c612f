// Runs Node with the given arguments in a network namespace of its own, in which test/gate/island.ts stands for other machines.
import { spawnSync } from "node:child_process";
import { mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { obtainSandbox } from "../packages/cli/src/programs/obtain.ts";
import { HOSTS_FILE, REMOTE } from "../test/gate/addresses.ts";
import prepare from "../test/support/global-setup.ts";

await prepare();
const bwrap = await obtainSandbox();
if (!bwrap) throw new Error("This needs Linux and bubblewrap, to make a network of its own.");

const scratch = mkdtempSync(join(tmpdir(), "holdpoint-island-"));
try {
  const files = { "/etc/hosts": HOSTS_FILE, "/etc/resolv.conf": "nameserver 127.0.0.53\n" };
  const shown = Object.entries(files).flatMap(([path, text], at) => {
    writeFileSync(join(scratch, String(at)), text);
    return ["--ro-bind", join(scratch, String(at)), realpathSync(path)];
  });
  const rights = process.getuid?.() === 0 ? [] : ["--unshare-user", "--cap-add", "CAP_NET_ADMIN"];
  const setup = `PATH=$PATH:/usr/sbin ip address add ${REMOTE}/32 dev lo && echo 0 >/proc/sys/net/ipv4/ip_unprivileged_port_start &&
    exec setpriv --ambient-caps=-all --inh-caps=-all "$@"`;
  const isolated = [...rights, "--dev-bind", "/", "/", ...shown, "--unshare-net", "--die-with-parent"];
  const { status } = spawnSync(
    bwrap,
    [...isolated, "sh", "-c", setup, "sh", process.execPath, ...process.argv.slice(2)],
    {
      stdio: "inherit",
      env: { ...process.env, ON_ISLAND: "1" },
    },
  );
  process.exitCode = status ?? 1;
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
