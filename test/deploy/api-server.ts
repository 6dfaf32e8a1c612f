import { generateKeyPairSync, randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { request } from "node:https";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, vi } from "vitest";
import { freePort } from "../../packages/cli/src/local/ports.ts";
import { launch } from "../support/processes.ts";
import { PATIENTLY, writeFiles } from "../support/stack.ts";
import { tool } from "./tools.ts";

/** A real kube-apiserver and etcd on loopback, with no nodes or controllers. Writes `kubeconfig` into the folder. */
export async function startApiServer(folder: string) {
  const [client, peer, port] = [await freePort(), await freePort(), await freePort()];
  const [store, server, token] = [`http://127.0.0.1:${client}`, `https://127.0.0.1:${port}`, randomUUID()];
  const certificate = join(folder, "certificates", "apiserver.crt");
  const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  writeFiles(folder, {
    "tokens.csv": `${token},test,test,system:masters\n`,
    "accounts.key": privateKey.export({ type: "sec1", format: "pem" }),
    kubeconfig: JSON.stringify({
      clusters: [{ name: "test", cluster: { server, "certificate-authority": certificate } }],
      users: [{ name: "test", user: { token } }],
      contexts: [{ name: "test", context: { cluster: "test", user: "test" } }],
      "current-context": "test",
    }),
  });
  const start = (name, flags) =>
    launch(["env", "-i", tool(name), ...Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`)], {
      cwd: folder,
    });
  const processes = [
    start("etcd", {
      "listen-client-urls": store,
      "advertise-client-urls": store,
      "listen-peer-urls": `http://127.0.0.1:${peer}`,
    }),
    start("kube-apiserver", {
      "etcd-servers": store,
      "bind-address": "127.0.0.1",
      "advertise-address": "127.0.0.1",
      "endpoint-reconciler-type": "none",
      "secure-port": port,
      "cert-dir": "certificates",
      "token-auth-file": "tokens.csv",
      "authorization-mode": "RBAC",
      "service-account-issuer": server,
      "service-account-key-file": "accounts.key",
      "service-account-signing-key-file": "accounts.key",
      "service-cluster-ip-range": "10.0.0.0/24",
      "disable-admission-plugins": "ServiceAccount",
    }),
  ];

  const call = (method: string, path: string, body?: object) =>
    new Promise((resolve, reject) => {
      const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
      request(`${server}${path}`, { method, headers, ca: readFileSync(certificate), agent: false }, (response) =>
        text(response).then(
          (reply) => resolve({ status: response.statusCode, reply, warning: response.headers.warning }),
          reject,
        ),
      )
        .on("error", reject)
        .end(body && JSON.stringify(body));
    });
  const stop = () => Promise.all(processes.map((each) => each.stop("SIGKILL")));
  try {
    await vi.waitFor(async () => expect(await call("GET", "/readyz")).toMatchObject({ status: 200 }), PATIENTLY);
  } catch (cause) {
    throw new Error((await stop()).map(({ stderr }) => stderr.slice(-2000)).join("\n"), { cause });
  }
  return { call, stop };
}
