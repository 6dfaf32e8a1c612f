// How long a fleet takes to enrol, and what is left once it has expired. Usage: npm run bench:enrolment [-- AGENTS]
import { mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { exportJWK, generateKeyPair, SignJWT } from "jose";
import { startHoldpoint } from "./speed/systems.ts";

const AGENTS = Number(process.argv[2] ?? 1000);
const IN_FLIGHT = 50;
const TTL_SECONDS = 15;
const ISSUER = "https://issuer.invalid";

const scratch = realpathSync(mkdtempSync(join(tmpdir(), "holdpoint-bench-")));
const { publicKey, privateKey } = await generateKeyPair("RS256");
const agents = { claims: { sub: "job-*" }, name: "oidc-{sub}" };
const issuers = { bench: { url: ISSUER, keys: [await exportJWK(publicKey)], ttl: TTL_SECONDS, agents } };
process.env.HOLDPOINT_POLICY = join(scratch, "policy.json");
writeFileSync(process.env.HOLDPOINT_POLICY, JSON.stringify({ issuers }));
const holdpoint = await startHoldpoint(scratch);

const secondsSince = (start: number): string => `${((Date.now() - start) / 1000).toFixed(1)} s`;
const listed = async (): Promise<number> => (await holdpoint.call<unknown[]>("GET", "/v1/agents")).length;

async function enrol(path: string, bodies: object[]): Promise<void> {
  const [before, waiting, start] = [await listed(), [...bodies], Date.now()];
  const sender = async (): Promise<void> => {
    for (let body = waiting.pop(); body; body = waiting.pop()) await holdpoint.call("POST", path, body);
  };
  await Promise.all(Array.from({ length: IN_FLIGHT }, sender));
  const [took, enrolled] = [secondsSince(start), Date.now()];
  const count = (await listed()) - before;
  console.log(`${path}: ${bodies.length} agents in ${took}. Listing ${count} of them: ${secondsSince(enrolled)}`);
  while ((await listed()) > before) await sleep(1000);
  console.log(`  All removed ${secondsSince(enrolled + 2 * TTL_SECONDS * 1000)} after the last was due`);
}

try {
  const names = Array.from({ length: AGENTS }, (_, index) => `job-${index}`);
  await enrol(
    "/v1/agents",
    names.map((name) => ({ name, ttlSeconds: TTL_SECONDS })),
  );
  const signed = names.map(async (sub) => ({
    token: await new SignJWT({ iss: ISSUER, aud: "holdpoint", sub })
      .setExpirationTime("1h")
      .setProtectedHeader({ alg: "RS256" })
      .sign(privateKey),
  }));
  await enrol("/v1/exchange", await Promise.all(signed));
} finally {
  await holdpoint.stop();
  rmSync(scratch, { recursive: true, force: true });
}
