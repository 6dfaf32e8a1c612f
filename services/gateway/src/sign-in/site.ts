import type { FastifyRequest } from "fastify";
import { z } from "zod";
import { type Environment, readSettings } from "#bus";
import { HoldpointError, isLoopback, SESSION_KEY_HEADER } from "#protocol";

const settingsSchema = z.object({
  HOLDPOINT_PORT: z.string(),
  HOLDPOINT_DEMO_PROGRAM: z.string().default("holdpoint"),
  HOLDPOINT_PUBLIC_URL: z
    .url({ protocol: /^https?$/, error: "use a URL such as https://holdpoint.example.com" })
    .optional(),
});

/** Where browsers reach the console, and the checks that keep other sites out of it. */
export class Site {
  readonly url: URL;
  readonly secure: boolean;
  /** Browsers share cookies between ports, so each local installation has a name of its own. */
  readonly cookieName: string;
  /** What a person types to reach this installation. The demo's state folder is not the usual one. */
  readonly program: string;

  constructor(env: Environment) {
    const {
      HOLDPOINT_PORT: port,
      HOLDPOINT_PUBLIC_URL: given,
      HOLDPOINT_DEMO_PROGRAM,
    } = readSettings(settingsSchema, env);
    this.program = HOLDPOINT_DEMO_PROGRAM;
    this.url = new URL(given ?? `http://127.0.0.1:${port}`);
    this.secure = this.url.protocol === "https:";
    this.cookieName = this.secure ? "__Host-holdpoint" : `holdpoint-${this.url.port}`;
  }

  /** Refuses a name that merely resolves to this gateway, and a request that another site's page has made. */
  checkBrowser({ headers, host, hostname }: FastifyRequest): void {
    if (host !== this.url.host && !isLoopback(hostname)) {
      throw new HoldpointError(
        "forbidden",
        "The console is not served under this name. Set HOLDPOINT_PUBLIC_URL to it.",
      );
    }
    const { origin } = headers;
    if (origin !== undefined && origin !== this.url.origin && origin !== `http://${host}`) {
      throw new HoldpointError("forbidden", "Another site's page made this request. Use the console itself.");
    }
  }

  /** The session's two secrets, where a request carries both. */
  sessionOf({ cookies, headers }: FastifyRequest): { cookie: string; key: string } | undefined {
    const [cookie, key] = [cookies[this.cookieName], headers[SESSION_KEY_HEADER]];
    return cookie && typeof key === "string" ? { cookie, key } : undefined;
  }
}
