import * as oidc from "openid-client";
import { z } from "zod";
import { type Environment, readSettings } from "#bus";
import { HoldpointError, isLoopback, messageOf, ROLES, type Role } from "#protocol";

const list = z
  .string()
  .default("")
  .transform((text) => text.split(",").flatMap((group) => group.trim() || []));

const settingsSchema = z.object({
  HOLDPOINT_OIDC_ISSUER: z.url({ protocol: /^https?$/ }).transform((url) => new URL(url)),
  HOLDPOINT_OIDC_CLIENT_ID: z.string(),
  HOLDPOINT_OIDC_CLIENT_SECRET: z.string().optional(),
  HOLDPOINT_OIDC_SCOPES: z.string().default("openid profile email"),
  HOLDPOINT_OIDC_GROUPS_CLAIM: z.string().default("groups"),
  HOLDPOINT_OIDC_APPROVER_GROUPS: list,
  HOLDPOINT_OIDC_OPERATOR_GROUPS: list,
  HOLDPOINT_OIDC_ANALYST_GROUPS: list,
});

/** What the browser keeps between leaving for the provider and coming back. */
export interface Attempt {
  verifier: string;
  state: string;
  nonce: string;
}

/** A person as the provider vouches for them. */
export interface Vouched {
  subject: string;
  username: string;
  groups: string[];
  roles: Role[];
}

/** The authorization code flow with PKCE. */
export class Provider {
  readonly #settings: z.output<typeof settingsSchema>;
  readonly #callback: URL;
  #configuration?: oidc.Configuration;

  constructor(env: Environment, callback: URL) {
    this.#settings = readSettings(settingsSchema, env);
    this.#callback = callback;
  }

  async begin(): Promise<{ url: URL; attempt: Attempt }> {
    const attempt = { verifier: oidc.randomPKCECodeVerifier(), state: oidc.randomState(), nonce: oidc.randomNonce() };
    const url = oidc.buildAuthorizationUrl(await this.#discover(), {
      redirect_uri: this.#callback.href,
      scope: this.#settings.HOLDPOINT_OIDC_SCOPES,
      code_challenge: await oidc.calculatePKCECodeChallenge(attempt.verifier),
      code_challenge_method: "S256",
      state: attempt.state,
      nonce: attempt.nonce,
    });
    return { url, attempt };
  }

  /** `search` is the query with which the provider sent the browser back. */
  async finish(search: string, { verifier, state, nonce }: Attempt): Promise<Vouched> {
    const configuration = await this.#discover();
    const checks = { pkceCodeVerifier: verifier, expectedState: state, expectedNonce: nonce };
    const tokens = await oidc.authorizationCodeGrant(configuration, new URL(search, this.#callback), checks);
    const claims = tokens.claims();
    if (!claims) throw new Error("The provider sent no ID token.");
    // Some providers put groups in the ID token, and others only in the user info.
    const needsMore =
      !(this.#settings.HOLDPOINT_OIDC_GROUPS_CLAIM in claims) && configuration.serverMetadata().userinfo_endpoint;
    const more = needsMore ? await oidc.fetchUserInfo(configuration, tokens.access_token, claims.sub) : {};
    return this.#vouched(claims.sub, { ...more, ...claims });
  }

  #vouched(subject: string, claims: Record<string, unknown>): Vouched {
    const settings = this.#settings;
    const groups = [claims[settings.HOLDPOINT_OIDC_GROUPS_CLAIM]].flat().filter((group) => typeof group === "string");
    const groupsOf: Record<Role, string[]> = {
      approver: settings.HOLDPOINT_OIDC_APPROVER_GROUPS,
      operator: settings.HOLDPOINT_OIDC_OPERATOR_GROUPS,
      analyst: settings.HOLDPOINT_OIDC_ANALYST_GROUPS,
    };
    return {
      subject,
      username: String(claims.preferred_username ?? claims.email ?? subject),
      groups,
      roles: ROLES.filter((role) => groupsOf[role].some((group) => groups.includes(group))),
    };
  }

  /** On first use, so that the gateway starts while the provider is down. */
  async #discover(): Promise<oidc.Configuration> {
    const {
      HOLDPOINT_OIDC_ISSUER: issuer,
      HOLDPOINT_OIDC_CLIENT_ID: id,
      HOLDPOINT_OIDC_CLIENT_SECRET: secret,
    } = this.#settings;
    const execute = [
      oidc.enableNonRepudiationChecks,
      ...(isLoopback(issuer.hostname) ? [oidc.allowInsecureRequests] : []),
    ];
    this.#configuration ??= await oidc
      .discovery(issuer, id, undefined, secret ? oidc.ClientSecretBasic(secret) : oidc.None(), { execute, timeout: 10 })
      .catch((error: unknown) => {
        throw new HoldpointError(
          "unavailable",
          `Cannot reach ${issuer}: ${messageOf(error)}. Check HOLDPOINT_OIDC_ISSUER.`,
        );
      });
    return this.#configuration;
  }
}
