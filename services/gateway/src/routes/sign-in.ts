import type { FastifyRequest } from "fastify";
import { z } from "zod";
import { SESSION_SECONDS } from "#bus";
import { isActive, type Person } from "#lifecycle";
import { HoldpointError, messageOf, newEvent, ROLES, type SignInWays, type Viewer } from "#protocol";
import { identify } from "../access.ts";
import type { App, Dependencies } from "../dependencies.ts";
import { ERROR_RESPONSES } from "../errors.ts";
import type { Attempt } from "../sign-in/oidc.ts";
import { personFor } from "../sign-in/oidc-people.ts";

const CALLBACK_PATH = "/oidc/callback";
const ATTEMPT_SECONDS = 600;
const open = { config: { access: "public" }, schema: { hide: true } } as const;
const signedIn = { config: { access: ROLES }, schema: { hide: true } } as const;

function viewerOf(people: Person[]): Viewer {
  return {
    name: people[0]?.name ?? "",
    roles: ROLES.filter((role) => people.some(({ roles }) => roles.includes(role))),
  };
}

export async function signInRoutes(app: App, dependencies: Dependencies): Promise<void> {
  const { site } = dependencies;
  const hasOidc = Boolean(dependencies.env.HOLDPOINT_OIDC_ISSUER);
  app.get("/console/sign-in", open, async (): Promise<SignInWays> => ({ oidc: hasOidc, program: site.program }));
  linkRoute(app, dependencies);
  sessionRoutes(app, dependencies);
  if (hasOidc) await oidcRoutes(app, dependencies);
}

function linkRoute(app: App, { registry, sessions, site, refusals }: Dependencies): void {
  const body = z.strictObject({ also: z.string().optional().describe("A second person's token, whose roles to add.") });
  const response = { 200: z.object({ url: z.string(), expiresAt: z.string() }), ...ERROR_RESPONSES };
  app.post(
    "/v1/sign-in-links",
    {
      config: { access: ROLES },
      schema: { summary: "Make a link that signs the caller in to the console, once", body, response },
    },
    async (request) => {
      // A session that could make links would never have to end.
      const { also } = request.body;
      const callers = [
        request.headers.authorization ? request.caller : undefined,
        ...(also ? [await registry.identify(also)] : []),
      ];
      const people = callers.flatMap((caller) => (caller?.kind === "person" ? [caller] : []));
      if (people.length < callers.length) {
        throw await refusals.refuse(request, new HoldpointError("forbidden", "A link takes a person's valid token."));
      }
      const { code, expiresAt } = await sessions.issueCode(people, "link");
      // In the fragment, the code reaches no log, and no link preview uses it up.
      return { url: new URL(`/#code=${code}`, site.url).href, expiresAt };
    },
  );
}

function sessionRoutes(app: App, dependencies: Dependencies): void {
  const { bus, sessions, site, refusals } = dependencies;
  const cookieOptions = { path: "/", httpOnly: true, secure: site.secure, sameSite: "strict" } as const;

  app.post(
    "/console/session",
    { ...open, schema: { hide: true, body: z.object({ code: z.string() }) } },
    async (request, reply) => {
      site.checkBrowser(request);
      refusals.checkQuota(request);
      const session = await sessions.redeem(request.body.code);
      if (!session) {
        const message = `This link has been used or has expired. Get a new one with \`${site.program} login\`.`;
        throw await refusals.refuse(request, new HoldpointError("unauthenticated", message));
      }
      const { name: person, roles } = viewerOf(session.people);
      await bus.record(
        newEvent({ type: "signed_in", data: { person, roles, through: session.through, address: request.ip } }),
      );
      return reply
        .setCookie(site.cookieName, session.cookie, { ...cookieOptions, maxAge: SESSION_SECONDS })
        .send({ key: session.key });
    },
  );

  app.get("/console/session", signedIn, async (request) =>
    viewerOf((await identify(dependencies, request)).filter((caller) => caller.kind === "person")),
  );

  app.delete("/console/session", signedIn, async (request, reply) => {
    await sessions.end(site.sessionOf(request)?.cookie ?? "");
    return reply.clearCookie(site.cookieName, cookieOptions).send({});
  });
}

async function oidcRoutes(app: App, { bus, keyring, env, sessions, site, refusals }: Dependencies): Promise<void> {
  const { Provider } = await import("../sign-in/oidc.ts");
  const provider = new Provider(env, new URL(CALLBACK_PATH, site.url));
  const attemptCookie = `${site.cookieName}-attempt`;
  // Lax, since the provider's site sends the browser back.
  const cookieOptions = { path: "/", httpOnly: true, secure: site.secure, sameSite: "lax" } as const;
  const explain = (error: unknown): string => {
    bus.log.warn({ err: error }, "A sign-in through OpenID Connect failed.");
    return `/#failed=${error instanceof HoldpointError ? error.code : "internal"}`;
  };

  const signIn = async (request: FastifyRequest): Promise<string> => {
    site.checkBrowser(request);
    refusals.checkQuota(request);
    const finish = async (): ReturnType<typeof provider.finish> => {
      const sealed = Buffer.from(request.cookies[attemptCookie] ?? "", "base64url");
      const attempt: Attempt = JSON.parse(keyring.decrypt(sealed).toString());
      return provider.finish(new URL(request.url, site.url).search, attempt);
    };
    const vouched = await finish().catch(async (cause: unknown) => {
      const message = `The provider's answer was not accepted: ${messageOf(cause)}`;
      throw await refusals.refuse(request, new HoldpointError("unauthenticated", message));
    });
    const person = await personFor(bus, vouched);
    if (person && isActive(person, Date.now()) && person.roles.length > 0)
      return `/#code=${(await sessions.issueCode([person], "oidc")).code}`;
    throw await refusals.refuse(request, new HoldpointError("forbidden", `${vouched.username} has no role.`));
  };

  app.get("/oidc/start", open, async (request, reply) => {
    site.checkBrowser(request);
    try {
      const { url, attempt } = await provider.begin();
      const sealed = keyring.encrypt(Buffer.from(JSON.stringify(attempt))).toString("base64url");
      return reply.setCookie(attemptCookie, sealed, { ...cookieOptions, maxAge: ATTEMPT_SECONDS }).redirect(url.href);
    } catch (error) {
      return reply.redirect(explain(error));
    }
  });

  app.get(CALLBACK_PATH, open, async (request, reply) =>
    reply.clearCookie(attemptCookie, cookieOptions).redirect(await signIn(request).catch(explain)),
  );
}
