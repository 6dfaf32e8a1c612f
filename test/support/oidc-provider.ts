import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import Provider from "oidc-provider";

/** A real OpenID provider on loopback. Its sign-in page takes an account's name on trust. */
export async function startOidcProvider(redirectUri: string, groupsByAccount: Record<string, string[]>) {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const issuer = `http://127.0.0.1:${server.address().port}`;
  const scope = "openid profile email";
  const provider = new Provider(issuer, {
    clients: [{ client_id: "holdpoint", client_secret: "test-secret", redirect_uris: [redirectUri] }],
    jwks: { keys: [generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" })] },
    cookies: { keys: ["test-key"] },
    claims: { profile: ["preferred_username", "groups"], email: ["email"] },
    features: { devInteractions: { enabled: false } },
    pkce: { required: () => true },
    ttl: { AccessToken: 600, Grant: 600, IdToken: 600, Interaction: 600, Session: 600 },
    findAccount: (_context, accountId) => ({
      accountId,
      claims: () => ({ sub: accountId, preferred_username: accountId, groups: groupsByAccount[accountId] }),
    }),
  });
  const serve = provider.callback();
  server.on("request", async (request, response) => {
    const { pathname, searchParams } = new URL(request.url, issuer);
    if (!pathname.startsWith("/interaction/")) return serve(request, response);
    const accountId = searchParams.get("account");
    if (!accountId)
      return response
        .setHeader("content-type", "text/html")
        .end('<form><label>Account <input name="account"></label></form>');
    const grant = new provider.Grant({ accountId, clientId: "holdpoint" });
    grant.addOIDCScope(scope);
    await provider.interactionFinished(request, response, {
      login: { accountId },
      consent: { grantId: await grant.save() },
    });
  });
  return {
    env: {
      HOLDPOINT_OIDC_ISSUER: issuer,
      HOLDPOINT_OIDC_CLIENT_ID: "holdpoint",
      HOLDPOINT_OIDC_CLIENT_SECRET: "test-secret",
    },
    close: () => server.close().closeAllConnections(),
  };
}
