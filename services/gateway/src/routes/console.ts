import { homedir } from "node:os";
import { fileURLToPath } from "node:url";
import staticFiles from "@fastify/static";
import { z } from "zod";
import {
  ACTIVE_POLICY,
  agentsBucket,
  appliedBucket,
  appliedKey,
  auditCall,
  callAtLength,
  executorFacts,
  LivePolicy,
  policyBucket,
  Stops,
} from "#bus";
import { redact, redactorFor, redactRuling, secretsIn, withoutWorkspaceText } from "#effects";
import {
  type ActivePolicy,
  actionSchema,
  contextSchema,
  type Explanation,
  idSchema,
  jsonLines,
  type ListedAgent,
  nameSchema,
  ROLES,
  timeSchema,
} from "#protocol";
import { assess, parsePolicy, replay } from "#rules";
import { isOperator } from "../access.ts";
import type { App, Dependencies } from "../dependencies.ts";
import { liveRoute } from "./live.ts";

const PAGES = [
  "/",
  "/requests/*",
  "/activity",
  "/activity/*",
  "/sessions",
  "/sessions/*",
  "/sql",
  "/overview",
  "/agents",
  "/agents/*",
  "/policy",
];
const people = { config: { access: ROLES }, schema: { hide: true } } as const;
/** For each kind of change. `policy replay --all` has no such bound. */
const MOST_REPLAYED_LISTED = 2000;

/** The console's pages, and the few routes that only it uses. */
export async function consoleRoutes(app: App, dependencies: Dependencies): Promise<void> {
  await pageRoutes(app, dependencies);
  await dataRoutes(app, dependencies);
  liveRoute(app, dependencies);
}

async function pageRoutes(app: App, { site }: Dependencies): Promise<void> {
  // The build puts the console beside this code.
  await app.register(staticFiles, { root: fileURLToPath(new URL("console", import.meta.url)), serve: false });
  const open = { config: { access: "public" }, schema: { hide: true } } as const;
  for (const path of PAGES) {
    app.get(path, open, (request, reply) => {
      site.checkBrowser(request);
      return reply.sendFile("index.html");
    });
  }
  const params = z.object({ file: z.string().regex(/^[\w-]+\.\w+$/) });
  app.get("/assets/:file", { ...open, schema: { hide: true, params } }, (request, reply) =>
    reply.sendFile(`assets/${request.params.file}`, { maxAge: "1y", immutable: true }),
  );
}

async function dataRoutes(app: App, { bus, env, stateDir }: Dependencies): Promise<void> {
  const [agents, sources] = await Promise.all([bus.store(agentsBucket), bus.store(policyBucket)]);
  const policy = await bus.once(LivePolicy, () => LivePolicy.open(bus));
  const stops = await bus.once(Stops, () => Stops.open(bus));

  app.get("/console/agents", people, async (): Promise<ListedAgent[]> => {
    const listed = (await agents.values()).map(({ name, workspace, actsFor, revoked, expiresAt }) => ({
      name,
      workspace: workspace ?? env.HOLDPOINT_WORKSPACE,
      actsFor,
      revoked,
      expiresAt,
      stops: stops.concerning(policy.current, name),
    }));
    return listed.sort((first, second) => first.name.localeCompare(second.name));
  });

  app.get("/console/policy", people, async (request): Promise<ActivePolicy> => {
    const { text = "", path } = (await sources.get(ACTIVE_POLICY)) ?? {};
    return { hash: policy.current.hash, text: isOperator(request) ? text : redact(text), path };
  });

  const which = z.strictObject({ agent: nameSchema.optional(), id: idSchema.optional(), session: idSchema.optional() });
  app.get(
    "/console/undoable",
    { ...people, schema: { hide: true, querystring: which } },
    async ({ query }): Promise<boolean> => {
      const applied = await (await bus.store(appliedBucket)).values(appliedKey(query));
      return applied.some(({ changeSet, saved }) => changeSet ?? saved);
    },
  );

  const draft = z.strictObject({ text: z.string(), since: timeSchema });
  app.post("/console/replay", { ...people, schema: { hide: true, body: draft } }, async ({ body: { text, since } }) => {
    const candidate = parsePolicy(text, "draft");
    return replay(
      candidate,
      jsonLines(callAtLength(bus, auditCall, { name: "history", params: { since } })),
      MOST_REPLAYED_LISTED,
    );
  });

  // The executor looks wherever the context says, so a caller may not name a folder.
  const given = contextSchema.pick({ platform: true, environment: true });
  const body = z.strictObject({ agent: nameSchema, action: actionSchema, context: given });
  app.post("/console/explain", { ...people, schema: { hide: true, body } }, async (request): Promise<Explanation> => {
    const { agent, action } = request.body;
    const workspace = (await agents.get(agent))?.workspace ?? env.HOLDPOINT_WORKSPACE;
    const context = { workspace, cwd: workspace, home: homedir(), ...request.body.context };
    // An agent that runs its own actions may have a workspace that no executor holds.
    const facts = workspace
      ? await executorFacts(bus, policy.current, { agent, action, context }).catch(() => undefined)
      : undefined;
    const subject = {
      agent,
      proposal: { action },
      context,
      facts: facts ?? {},
      guardedPaths: policy.guardedPaths(stateDir),
    };
    const { ruling } = assess(policy.current, { ...subject, now: new Date() });
    const redacted = redactRuling(ruling, redactorFor(secretsIn(action, facts)));
    return {
      ...(isOperator(request) ? redacted : withoutWorkspaceText(redacted, subject.facts)),
      sawWorkspace: facts !== undefined,
    };
  });
}
