import type { CommandNode, CommandSpec } from "../../spec/types.ts";
import {
  BUILD,
  byVerb,
  DELETE,
  LISTING_GROUP,
  LOCAL,
  READ,
  READ_OR_GROUP,
  SECRET,
  SECRET_GROUP,
  SESSION,
  SIGN_IN,
  unlessPreview,
  VERBS,
  WRITE,
} from "../cloud/verbs.ts";

const DROPS_DATABASE: CommandNode = {
  effect: "database.delete",
  why: "wipes or replaces the database",
  operands: "text",
};
const MIGRATES: CommandNode = { effect: "database.schema", operands: "text" };

export const hostingCommands: CommandSpec[] = [
  {
    program: "heroku dokku",
    flags: { "-a --app": "target", "-r --remote -n --num --confirm": "text" },
    subcommands: {
      "config config:get config:show config:export auth:token pg:credentials:url redis:credentials pg:backups:url releases:info authorizations:*":
        SECRET,
      "apps ps logs releases addons domains status info whoami pg redis pipelines buildpacks stack regions access certs drains features maintenance teams pg:backups pg:ps pg:locks pg:outliers pg:diagnose releases:output *:info *:list *:whoami *:report":
        READ_OR_GROUP,
      "pg:reset pg:backups:restore pg:copy pg:push": DROPS_DATABASE,
      "pg:psql psql": {
        dialect: "postgres",
        flags: { "-c --command": "sql" },
        effect: "database.read",
        when: [{ without: "-c --command", effect: "database.admin" }],
      },
      "run run:* ps:exec redis:cli": SESSION,
      "destroy *:destroy *:remove *:delete *:clear": DELETE,
      local: BUILD,
      "login logout": SIGN_IN,
      "create restart scale rollback *:*": WRITE,
    },
    examples: [
      ["heroku logs --tail -a a", "safe"],
      ["heroku config -a a", "dangerous", "secret.read"],
      ["heroku ps:scale web=0", "dangerous", "infra.write"],
    ],
  },
  byVerb({
    program: "fly flyctl",
    flags: { "-a --app": "target", "-c --config": "load", "-r --region -o --org": "text" },
    subcommands: {
      releases: LISTING_GROUP,
      scale: { subcommands: { show: READ, "*": WRITE } },
      "doctor platform": READ,
    },
    verbs: { "token tokens": SECRET, "launch run": WRITE, validate: LOCAL, proxy: SESSION },
    examples: [
      ["fly secrets list", "safe"],
      ["fly scale show", "safe"],
      ["fly volumes destroy v", "dangerous", "infra.delete"],
    ],
  }),
  {
    program: "vercel vc",
    effect: "infra.write",
    why: "deploys the project",
    flags: { "-t --token -S --scope --environment": "text", "--cwd": "cwd" },
    subcommands: { "build dev": BUILD, pull: SECRET, env: { verbs: { ...VERBS, pull: SECRET } }, link: SIGN_IN },
    verbs: VERBS,
    examples: [
      ["vercel --prod", "dangerous", "infra.write"],
      ["vercel env ls", "safe"],
      ["vercel env pull", "dangerous", "secret.read"],
    ],
  },
  {
    program: "netlify ntl firebase",
    flags: { "-P --project --site": "target", "--only --dir --token": "text" },
    subcommands: {
      "env:get env:list functions:config:get functions:secrets:access auth:export login:ci": SECRET,
      "status logs logs:* watch *:list *:log *:get firestore:indexes": READ,
      "build dev serve functions:build functions:serve emulators:start": BUILD,
      "emulators:exec": { ...BUILD, operands: "shell" },
      "*:delete *:remove *:disable": DELETE,
      "login logout link use": SIGN_IN,
      "deploy api *:*": unlessPreview(WRITE, "--dry-run"),
    },
    examples: [
      ["netlify sites:list", "safe"],
      ["firebase firestore:delete --all-collections", "dangerous", "infra.delete"],
    ],
  },
  byVerb({
    program: "wrangler",
    flags: { "-e --env --name --namespace-id --binding": "text", "-c --config": "load" },
    dialect: "sqlite",
    verbs: {
      "dev types build": { ...BUILD, when: [{ flag: "--remote", effect: "infra.write" }] },
      "deploy publish": unlessPreview(WRITE, "--dry-run", BUILD),
      execute: {
        flags: { "--command": "sql" },
        effect: "database.read",
        operands: "target",
        when: [{ flag: "--file", effect: "database.admin" }],
      },
    },
    examples: [
      ["wrangler deploy --dry-run", "warning"],
      ["wrangler d1 execute a --remote --command 'DROP TABLE t'", "dangerous", "database.schema"],
    ],
  }),
  byVerb({
    program: "supabase",
    flags: { "--project-ref --db-url -s --schema -o --output": "text", "--workdir": "cwd" },
    subcommands: {
      "start init gen test": BUILD,
      inspect: { effect: "database.read", operands: "text" },
      stop: { ...BUILD, when: [{ flag: "--no-backup", effect: "database.delete" }] },
      db: {
        subcommands: {
          reset: DROPS_DATABASE,
          push: unlessPreview(MIGRATES, "--dry-run"),
          lint: READ,
          "diff dump start": BUILD,
          pull: MIGRATES,
        },
      },
      migration: { subcommands: { list: READ, new: BUILD, "*": MIGRATES } },
    },
    verbs: { "api-keys": SECRET, "new serve": BUILD, link: SIGN_IN },
    examples: [
      ["supabase migration new a", "warning"],
      ["supabase db push", "dangerous", "database.schema"],
    ],
  }),
  byVerb({
    program: "railway render koyeb cf northflank platform upsun convex eas",
    verbs: {
      "variables vars": SECRET,
      env: SECRET_GROUP,
      "apps services routes spaces orgs": LISTING_GROUP,
      down: DELETE,
      "run restage": WRITE,
      codegen: BUILD,
      "*:list *:view": READ,
    },
    examples: [
      ["railway status", "safe"],
      ["railway variables", "dangerous", "secret.read"],
      ["cf delete a -f", "dangerous", "infra.delete"],
    ],
  }),
  byVerb({
    program: "pscale neonctl neon turso",
    verbs: { "connection-string cs password tokens token": SECRET, diff: READ },
    examples: [
      ["pscale branch list a", "safe"],
      ["turso db destroy a", "dangerous", "infra.delete"],
    ],
  }),
  byVerb({
    program: "kamal",
    flags: { "-d --destination": "target" },
    verbs: { "details containers images audit": READ, "setup boot": WRITE, secrets: SECRET },
    examples: [
      ["kamal app logs", "safe"],
      ["kamal deploy", "dangerous", "infra.write"],
    ],
  }),
  {
    program: "cap fab mina dep surge gh-pages",
    ...WRITE,
    why: "deploys, or runs tasks on servers",
    when: [{ flag: "-T --tasks --list --dry-run", effect: "shell.run" }],
    examples: [
      ["cap -T", "warning"],
      ["cap staging deploy", "dangerous", "infra.write"],
    ],
  },
  byVerb({
    program: "stripe sentry-cli twilio",
    verbs: { retrieve: READ, "post confirm capture new finalize": WRITE, config: SECRET },
    examples: [
      ["stripe customers list", "safe"],
      ["stripe refunds create --charge a", "dangerous"],
    ],
  }),
];
