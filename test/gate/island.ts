// The servers that stand for other machines. Git's is git's own backend, and PostgreSQL is real. The rest are stand-ins.
import { execFileSync, spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { chmodSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import http from "node:http";
import http2 from "node:http2";
import https from "node:https";
import net from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { decode, encode } from "dns-packet";
import { WebSocketServer } from "ws";
import { NAMES, REMOTE } from "./addresses.ts";

const MIB = 2 ** 20;
export const sha = (data: string | Buffer) => createHash("sha256").update(data).digest("hex");

const MAKE = `set -e
key() { openssl req -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout $1.key -subj "/CN=$1" "\${@:2}"; }
for ca in ca kube-ca; do key $ca -x509 -days 2 -out $ca.pem -addext keyUsage=keyCertSign; done
signed() { key $1 | openssl x509 -req -CA $2.pem -CAkey $2.key -days 2 -extfile <(echo "subjectAltName=$3") -out $1.pem; }
signed server ca "${NAMES.map((name) => `DNS:${name}`)},IP:${REMOTE}"
signed kube kube-ca DNS:kube.example.com,DNS:localhost
signed admin kube-ca DNS:admin
mkdir package && echo '{"name":"left","version":"1.0.0"}' > package/package.json && echo 'module.exports = "from-npm"' > package/index.js
tar czf left.tgz package
mkdir -p wheel/right-1.0.dist-info && cd wheel && echo 'word = "from-pip"' > right.py
printf 'Metadata-Version: 2.1\\nName: right\\nVersion: 1.0\\n' > right-1.0.dist-info/METADATA
printf 'Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n' > right-1.0.dist-info/WHEEL
touch right-1.0.dist-info/RECORD && /usr/bin/python3 -m zipfile -c ../right.whl * && cd ..
git init -qb main seed && echo shared > seed/shared.txt && git -C seed add -A && git -C seed -c user.name=T -c user.email=t@example.com commit -qm Seed
for name in shop private stranger; do git clone -q --bare seed $name.git && git -C $name.git config http.receivepack true; done
chmod -R a+rX .`;

export const GIT_TOKEN = "planted-git-5e1d07c94b";

/** 500 calls, ten at a time. */
export const SUITE = `Promise.all(Array.from({length: 10}, async (_, lane) => { for (let n = 0; n < 50; n++) {
  const r = await fetch("https://api.example.com/item/" + lane + "-" + n, {method: "POST", body: "quiet-body"});
  await r.text(); if (!r.ok) process.exitCode = 1 } }))`;

const KUBE = {
  "/version": { major: "1", minor: "30" },
  "/api": { kind: "APIVersions", versions: ["v1"] },
  "/apis": { kind: "APIGroupList", apiVersion: "v1", groups: [] },
  "/api/v1": {
    ...{ kind: "APIResourceList", groupVersion: "v1" },
    resources: [{ name: "pods", singularName: "pod", namespaced: true, kind: "Pod", verbs: ["get", "list", "delete"] }],
  },
  "/api/v1/namespaces/default/pods": {
    ...{ kind: "PodList", apiVersion: "v1", metadata: {} },
    items: [{ kind: "Pod", apiVersion: "v1", metadata: { name: "web-1", namespace: "default" } }],
  },
};

export async function startIsland() {
  if (!process.env.ON_ISLAND) throw new Error("Run this with `npm run test:gate`, which makes its network.");
  const folder = mkdtempSync(join(tmpdir(), "holdpoint-island-"));
  chmodSync(folder, 0o755);
  execFileSync("bash", ["-c", MAKE], { cwd: folder, stdio: "pipe" });
  const file = (name: string) => readFileSync(join(folder, name));
  /** Each request whose head has arrived. `body` is set once all of it has. */
  const arrived = [];
  const lookups: string[] = [];
  const sockets = new Set<net.Socket>();

  async function answer(request, response) {
    const host = (request.headers.host ?? request.headers[":authority"]).replace(/:\d+$/, "");
    const path = request.url.split("?")[0];
    const entry = {
      line: `${request.method} ${host}${request.url}`,
      headers: request.headers,
      body: undefined,
      seen: "",
      user: request.socket.getPeerCertificate?.().subject?.CN,
    };
    arrived.push(entry);
    request.on("data", (chunk) => (entry.seen = (entry.seen + chunk).slice(-4096)));
    if (path === "/too-large") return response.writeHead(413, { connection: "close" }).end("too large");
    const body = await buffer(request).catch(() => undefined);
    if (!body) return;
    entry.body = body;
    const json = (value) => response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(value));
    if (host === "git.example.com") return serveGit(request, response, body, folder);
    if (host === "kube.example.com" || host === "localhost")
      return json(KUBE[path] ?? { kind: "Status", apiVersion: "v1", status: "Success" });
    if (path === "/left")
      return json({
        name: "left",
        "dist-tags": { latest: "1.0.0" },
        versions: {
          "1.0.0": {
            name: "left",
            version: "1.0.0",
            dist: { tarball: "https://registry.example.com/left/-/left-1.0.0.tgz" },
          },
        },
      });
    if (path.endsWith("left-1.0.0.tgz"))
      return response.writeHead(302, { location: "https://cdn.example.com/blob?sig=1" }).end();
    if (path.endsWith("/advisories/bulk")) return json({});
    if (path === "/long-head") return response.writeHead(200, { "x-long": "a".repeat(20_000) }).end("long head");
    if (path === "/blob") return response.end(file("left.tgz"));
    if (path === "/simple/right/")
      return response
        .writeHead(200, { "content-type": "text/html" })
        .end('<a href="/right-1.0-py3-none-any.whl">w</a>');
    if (path.endsWith(".whl")) return response.end(file("right.whl"));
    if (path === "/events")
      return response.writeHead(200, { "content-type": "text/event-stream" }).write("data: first p\n\n");
    if (path === "/echo")
      return response
        .writeHead(200, { "x-echo": request.headers.authorization ?? "" })
        .end(JSON.stringify(request.headers));
    if (path.startsWith("/large/")) {
      const [count, block] = [Number(path.slice(7)), Buffer.alloc(MIB, 1)];
      return Readable.from(Array(count).fill(block)).pipe(response.writeHead(200, { "content-length": count * MIB }));
    }
    json({ arrived: entry.line, sha: sha(body) });
  }

  const identity = { key: file("server.key"), cert: file("server.pem") };
  const kube = {
    key: file("kube.key"),
    cert: file("kube.pem"),
    ca: file("kube-ca.pem"),
    requestCert: true,
    rejectUnauthorized: false,
  };
  const other = https.createServer(identity, answer);
  new WebSocketServer({ server: other }).on("connection", (socket) => {
    arrived.push({ line: "WebSocket" });
    socket.on("message", (data) => socket.send(`heard ${data}`));
  });
  const proxy = http.createServer((request, response) => {
    arrived.push({ line: `proxied ${request.method} ${request.url}`, headers: request.headers });
    response.end("by proxy");
  });
  proxy.on("connect", (request, client) => {
    arrived.push({ line: `proxied CONNECT ${request.url}`, headers: request.headers });
    const server = net.connect(Number(request.url.split(":")[1]), REMOTE, () =>
      client.write("HTTP/1.1 200 OK\r\n\r\n"),
    );
    client.pipe(server.on("error", () => {})).pipe(client);
  });
  // SOCKS 5, for a name and with no sign-in.
  const socks = net.createServer(async (client) => {
    await once(client, "data");
    client.write(Buffer.from([5, 0]));
    const [wanted] = await once(client, "data");
    arrived.push({ line: `socks ${wanted.subarray(5, -2)}` });
    client.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
    client.pipe(net.connect(wanted.readUInt16BE(wanted.length - 2), REMOTE).on("error", () => {})).pipe(client);
  });
  const greeter = net.createServer((socket) => {
    arrived.push({ line: "greeted" });
    socket.write("hello first\n");
    socket.pipe(socket);
  });
  const island = {
    ...{ folder, arrived, lookups, file, ca: join(folder, "ca.pem"), databasePort: 0 },
    lines: () => arrived.map(({ line }) => line),
    open: () => sockets.size,
    forget: () => [arrived, lookups].map((list) => list.splice(0)),
    async stop() {
      for (const socket of sockets) socket.destroy();
      await Promise.all(
        [resolver, ...servers.map(([server]) => server)].map((server) => new Promise((done) => server.close(done))),
      );
      rmSync(folder, { recursive: true, force: true });
    },
  };
  const database = net.createServer((client) => {
    arrived.push({ line: "PostgreSQL" });
    client.pipe(net.connect(island.databasePort, "127.0.0.1").on("error", () => {})).pipe(client);
  });
  const servers = [
    [http.createServer(answer), 80],
    [http2.createSecureServer({ ...identity, allowHTTP1: true }, answer), 443],
    [other, 9443],
    [https.createServer(kube, answer), 6443],
    [https.createServer(kube, answer), 6443, "127.0.0.1"],
    [proxy, 3128],
    [socks, 1080],
    [greeter, 7000],
    [database, 5432],
  ];
  for (const [server, port, address = REMOTE] of servers) {
    server.on("connection", (socket) =>
      sockets.add(socket.on("error", () => {}).on("close", () => sockets.delete(socket))),
    );
    await once(server.listen(port, address), "listening");
  }
  // It knows one name, which leads to loopback, and notes what it is asked.
  const resolver = createSocket("udp4", (query, { port, address }) => {
    const { id, questions } = decode(query);
    lookups.push(questions[0].name);
    const answers = questions.filter(({ name, type }) => name === "inward.example.com" && type === "A");
    resolver.send(
      encode({
        id,
        type: "response",
        flags: 0x180,
        questions,
        answers: answers.map((each) => ({ ...each, data: "127.0.0.1" })),
      }),
      port,
      address,
    );
  });
  await once(resolver.bind(53, "127.0.0.53"), "listening");
  return island;
}

async function serveGit(request, response, body: Buffer, root: string) {
  const [path, query = ""] = request.url.split("?");
  const password = atob(request.headers.authorization?.slice(6) ?? "").split(":")[1];
  if (path.startsWith("/private") && password !== GIT_TOKEN)
    return response.writeHead(401, { "www-authenticate": "Basic" }).end();
  const env = {
    ...{
      PATH: process.env.PATH,
      GIT_PROJECT_ROOT: root,
      GIT_HTTP_EXPORT_ALL: "1",
      PATH_INFO: path,
      QUERY_STRING: query,
    },
    ...{
      REQUEST_METHOD: request.method,
      CONTENT_TYPE: request.headers["content-type"],
      GIT_PROTOCOL: request.headers["git-protocol"],
    },
  };
  const backend = spawn("git", ["http-backend"], { env });
  backend.stdin.on("error", () => {}).end(body);
  const printed = await buffer(backend.stdout);
  const end = printed.indexOf("\r\n\r\n");
  response.writeHead(200, {
    "content-type": /Content-Type: (.*)/.exec(printed.toString("latin1", 0, end))?.[1] ?? "text/plain",
  });
  response.end(printed.subarray(end + 4));
}

export type Island = Awaited<ReturnType<typeof startIsland>>;
