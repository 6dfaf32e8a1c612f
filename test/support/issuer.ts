import { once } from "node:events";
import { createServer } from "node:http";
import { exportJWK, generateKeyPair, SignJWT } from "jose";

/** A stand-in for a CI system's OIDC issuer, on loopback. It hands a job its token as GitHub Actions does. */
export async function startIssuer(jobClaims: object = {}) {
  const keys = [];
  let signing: CryptoKey;
  const rotate = async () => {
    const { publicKey, privateKey } = await generateKeyPair("RS256");
    keys.unshift({ ...(await exportJWK(publicKey)), kid: `key-${keys.length}` });
    signing = privateKey;
  };
  await rotate();
  const sign = (claims: object) =>
    new SignJWT({ iss: url, aud: "holdpoint", exp: Math.floor(Date.now() / 1000) + 300, ...claims })
      .setProtectedHeader({ alg: "RS256", kid: keys[0].kid })
      .sign(signing);
  const server = createServer(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url, url);
    const isJob = request.headers.authorization === "Bearer job-secret" && searchParams.has("api-version");
    const answers = {
      "/.well-known/openid-configuration": { issuer: url, jwks_uri: `${url}/keys` },
      "/keys": { keys },
      "/token": isJob && { value: await sign({ ...jobClaims, aud: searchParams.get("audience") }) },
    };
    response.writeHead(answers[pathname] ? 200 : 404).end(JSON.stringify(answers[pathname] || {}));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  const url = `http://127.0.0.1:${server.address().port}`;
  const jobEnv = {
    ACTIONS_ID_TOKEN_REQUEST_URL: `${url}/token?api-version=2.0`,
    ACTIONS_ID_TOKEN_REQUEST_TOKEN: "job-secret",
  };
  return { url, sign, rotate, jobEnv, stop: () => server.close().closeAllConnections() };
}
