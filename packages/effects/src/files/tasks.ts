// A project's task or script is unseen code, but its name often says that it reaches beyond the workspace.
import type { Effect, EffectKind } from "#protocol";
import { effect, notUnderstood } from "../effect.ts";
import { type Scene, withMarkers } from "../scene.ts";
import { isOneOf, UNKNOWN } from "../text.ts";
import { changeOf } from "../verbs.ts";

type Concern = readonly [kind: EffectKind, does: string];

const DEPLOYS: Concern = ["infra.write", "deploys or publishes"];
const ON_PRODUCTION: Concern = ["infra.write", "acts on production"];

/** A name that starts with one of these only builds or checks, whatever follows. */
const CHECKS = `test tests spec lint check verify validate build compile assemble bundle typecheck format fmt generate gen codegen make
  repro reproduce debug bench benchmark coverage watch analyze analyse print show list describe`;
const ONLY_LOOKS = "status check lint validate verify info list plan diff dry pending";
/** At the end of a name, these may say what it does, or only where it does it: `deploy_test.py`, `deploy:test`. */
const MAY_ONLY_LOOK = "test tests spec generate version";
const LOCAL_WORK = `assets precompile rubocop standard brakeman doc docs yard rdoc routes urls clean clobber cache tmp log default ci
  stats notes annotate i18n translations tailwindcss tailwind webpacker rspec cucumber features dev serve server help
  discover config warmup models graph spectacular dusk pest pint stan insights ide helper link
  types example examples demo mock mocks migration service`;

const SHIPS = `deploy redeploy undeploy publish unpublish release ship promote rollout rollback provision upload push apply rotate
  revoke restart reboot failover terminate shutdown decommission charge refund payout payouts notify broadcast announce grant
  ban impersonate anonymize anonymise reindex invalidate scale drain cutover hotfix rekey offboard onboard suspend deactivate`;
const DESTROYS =
  "destroy teardown nuke wipe purge drop truncate erase obliterate uninstall expunge shred deprovision eject";
/** These are harmless only when the name also says that what goes is local and can be made again. */
const REMOVES = "delete del remove rm prune reset restore flush kill killall evict expire";
const REMAKEABLE = `cache caches css build dist deps modules artifacts unused imports logs log tmp temp snapshots coverage comments
  generated output duplicates whitespace fixtures lockfile venv code file function method class lines`;
const PLATFORMS = `k8s kube kubectl helm terraform tf pulumi ansible infra aws gcp azure cloud cdk staging stage remote live heroku
  vercel netlify fly cloudflare cdn lambda ecs eks gke vm vms instances`;
const MIGRATES = "migrate backfill reseed";
/** Things that others depend on, so that any change to them matters. */
const SHARED = `db database databases flyway liquibase ecto redis mongo postgres mysql elasticsearch kafka queue queues user users admin
  superuser volume volumes bucket buckets customer customers account accounts orders tenant tenants backup backups releases branches
  tags cluster s3 dns email emails mail newsletter sms invoices notifications payments billing subscriptions stripe slack webhooks
  secret secrets credentials password passwords keys certs certificates permissions roles uploads sessions jobs firewall cron issues tickets repos members flags prices
  maintenance payment subscription`;
/** As often a part of the source code, so that only some verbs count. */
const STORES = "schema data table tables migration migrations prisma records rows index indexes stack";
const STORE_CHANGES = `reset clean cleanup clear flush delete remove prune restore seed load setup update up down run fresh refresh revert
  redo undo sync import recreate repair baseline push rollback`;
const EDITS_SOURCE = "fix patch edit replace make run start add write copy resolve";

/** Verbs of change whose object is usually in the project. Any other that leads a name is taken to reach beyond it. */
const ALSO_LOCAL = `apply update create insert modify change append rename move merge commit install upgrade stop set save sync import
  configure bump resize rebuild refresh reload regenerate expand extend increase decrease adjust dedupe deduplicate  exec execute
  release publish pin boot`;

/** A flag that turns a build into a release. */
const SHIPPING_FLAG = /^--(?:publish|push|deploy|upload|broadcast)(?:=(?:true|always))?$/;
/** A flag with which a script is told to stop rehearsing, or to destroy. */
const EARNEST_FLAG =
  /^--(?:no-dry-?run|dry-?run=(?:false|0|no)|execute|commit|confirm|live|for-real|really|yes-\w[\w-]*|i-know[\w-]*|(?:delete|drop|purge|wipe|destroy|truncate|nuke)(?!-conflicting)(?:-[\w-]+)?|(?:force-|hard-)?reset(?:-(?:db|database|data))?)(?:=|$)/;
const POINTS_AT_SYSTEM =
  /(?:^|_)(?:ENV|ENVIRONMENT|STAGE|TARGET|PROFILE|CONTEXT|HOST|UR[LI]|DSN|DB|DATABASE|CLUSTER)$|^PG|KUBECONFIG|SETTINGS/i;
const ONLY_BUILDS = /build|compile|bundle|assemble|webpack|assets|collectstatic|lint|check|generate|export|analy[sz]e/i;

function wordsIn(name: string): string[] {
  return name
    .slice(0, 200)
    .replace(/\.(?:[cm]?[jt]s|py|rb|sh|bash|pl|php|exs|go|lua|jar)$/, "")
    .replace(/([a-z])([A-Z])/g, "$1 $2")
    .toLowerCase()
    .replace(/^(?:pre|post)(?=deploy|release|migrate)/, "")
    .replace(/(?<!s)(?:wipe|nuke|purge|destroy|truncate)|(?<=db)(?:reset|drop|seed)|(?:reset|drop|seed)(?=db)/g, " $& ")
    .split(/[^a-z\d]+/)
    .filter(Boolean);
}

function saysLocalWork(words: readonly string[]): boolean {
  return words.some((word) => [CHECKS, ONLY_LOOKS, MAY_ONLY_LOOK, LOCAL_WORK].some((list) => isOneOf(word, list)));
}

function onlyChecks(name: string, words: readonly string[]): boolean {
  const [first, last] = [words[0], words.at(-1)];
  if (words.some((word) => isOneOf(word, "and then")) || (words.includes("db") && /reset|drop/.test(name)))
    return false;
  if (isOneOf(first, CHECKS))
    return !(isOneOf(first, "build compile bundle generate gen") && isOneOf(last, "deploy publish push upload"));
  if (!isOneOf(last, MAY_ONLY_LOOK)) return isOneOf(last, ONLY_LOOKS);
  return /\.\w{1,4}$/.test(name) || !(isOneOf(first, SHIPS) || isOneOf(first, DESTROYS));
}

function concernOf(name: string): Concern | undefined {
  const words = wordsIn(name);
  const has = (list: string): boolean => words.some((word) => isOneOf(word, list));
  const shows = has("print show dump export get fetch pull decrypt reveal view") && !has("test tests spec");
  if (shows && has("secret secrets credentials creds password passwords token keys env"))
    return ["secret.read", "reveals secrets"];
  if (onlyChecks(name, words)) return undefined;
  const stored = has(SHARED) || has(STORES);
  const remakeable = has(REMAKEABLE) && !stored && !has(PLATFORMS) && !has("and then prod production");
  if (has(DESTROYS) && !remakeable) return [stored ? "database.delete" : "infra.delete", "destroys something"];
  if (has(MIGRATES) || isOneOf(words[0], "seed seeds seeder") || (stored && has(STORE_CHANGES))) {
    return has("create new make") && has("migrate migration") ? undefined : ["database.schema", "changes a database"];
  }
  if (has(REMOVES) && !remakeable) return ["infra.delete", "removes or resets something"];
  const changes = words.some((word) => changeOf(word) && !isOneOf(word, EDITS_SOURCE));
  if (has(SHARED) && changes && !has("migration")) return ["infra.write", "changes something that others depend on"];
  // With a verb that is not known, the thing that it acts on decides.
  const isModule = words.length === 1 && name.includes(".");
  if (has(SHARED) && !isModule && !has(EDITS_SOURCE) && !saysLocalWork(words))
    return ["infra.write", "works on something that others depend on"];
  if (has(PLATFORMS) && (changes || has("up down start bootstrap clean")))
    return ["infra.write", "changes infrastructure"];
  if (has("docker compose") && has("down clean cleanup")) return ["infra.delete", "removes containers"];
  const ships = words.some(
    (word) => isOneOf(word, SHIPS) && !(word === "apply" && has("patch patches fix fixes spotless format")),
  );
  if (ships && !has("notes changelog local dry")) return DEPLOYS;
  const orders =
    changeOf(words[0]) && !isOneOf(words[0], EDITS_SOURCE) && !isOneOf(words[0], ALSO_LOCAL) && words.length > 1;
  if (orders && !remakeable && !saysLocalWork(words))
    return ["infra.write", "makes a change that may reach beyond the workspace"];
  return has("prod production") && !ONLY_BUILDS.test(name) ? ON_PRODUCTION : undefined;
}

/** The words that a script is given name its subcommand, its environment, or how much in earnest it is. */
function argumentConcern(scene: Scene, name: string, args: readonly string[]): Concern | undefined {
  if (args.some((arg) => SHIPPING_FLAG.test(arg))) return DEPLOYS;
  if (/test|spec|build|lint|bench/i.test(name)) return undefined;
  if (args.some((arg) => EARNEST_FLAG.test(arg)))
    return ["infra.write", "makes changes that it would otherwise hold back"];
  const changes = wordsIn(name).some((word) => changeOf(word) && !isOneOf(word, EDITS_SOURCE));
  if (
    changes &&
    args.some((arg) =>
      /^--(?:force|yes|table|db|database|collection|bucket|queue|users?|tenant|account|host)(?:=|$)/.test(arg),
    )
  ) {
    return ["infra.write", "changes something that others depend on"];
  }
  const given = args.filter((arg) => arg !== "--");
  const end = given.findIndex((arg) => !/^[a-z][a-z:_-]*$/.test(arg));
  const subcommand = given.slice(0, end < 0 ? 3 : Math.min(end, 3)).join(" ");
  // A lone noun is more often an input than an order.
  const isNoun = subcommand === "release" || isOneOf(subcommand, SHARED);
  const concern = isNoun ? undefined : concernOf(subcommand);
  if (concern || ONLY_BUILDS.test(`${name} ${subcommand}`)) return concern;
  const places = given.filter(
    (arg, at) =>
      /^--prod|:\/\/|^--(?:env|stage|target|profile|host|db|database|context|cluster)/.test(arg) ||
      /^--?(?:e$|env|stage|target|profile|host|db|database|context|cluster|network)/.test(given[at - 1] ?? ""),
  );
  return places.includes("mainnet") || isProduction(scene, places) ? ON_PRODUCTION : undefined;
}

function isProduction(scene: Scene, texts: readonly string[]): boolean {
  return texts.length > 0 && withMarkers({ ...scene, production: false }, texts).production;
}

/** Code that a variable points at production acts there, even if it is a test. `NODE_ENV` only picks a kind of build. */
export function productionEffects(scene: Scene, name: string): Effect[] {
  if (scene.variables.size === 0 || ONLY_BUILDS.test(name)) return [];
  const places = [...scene.variables].flatMap(([key, value]) =>
    POINTS_AT_SYSTEM.test(key) && (key !== "NODE_ENV" || /\.\w+$/.test(name)) ? value : [],
  );
  return isProduction(scene, places) ? [effect(scene, "infra.write", name, `runs ${name} against production`)] : [];
}

/** Running the project's task or script of this name. */
export function taskEffects(scene: Scene, name: string, args: readonly string[] = [], target = name): Effect[] {
  if (name.includes(UNKNOWN)) return [notUnderstood(scene, UNKNOWN, "runs a task that is only known at run time")];
  const runs = effect(scene, "shell.run", target, `runs the project's ${name}`);
  const concern = concernOf(name) ?? argumentConcern(scene, name, args);
  if (!concern)
    return [
      runs,
      ...productionEffects(scene, [name, ...args.slice(0, 1).filter((arg) => ONLY_BUILDS.test(arg))].join(" ")),
    ];
  return [runs, effect(scene, concern[0], name, `runs ${name}, which by its wording ${concern[1]}`)];
}

/** A framework's command starts the application, database and all, so it must say that it only builds or checks. */
export function applicationTaskEffects(scene: Scene, name: string, args: readonly string[] = []): Effect[] {
  const effects = taskEffects(scene, name, args);
  if (effects.length > 1 || saysLocalWork(wordsIn(name))) return effects;
  return [...effects, notUnderstood(scene, name, `runs ${name} with the application's access to its data`)];
}
