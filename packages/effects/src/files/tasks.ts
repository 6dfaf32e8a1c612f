// A project's task or script is unseen code, but its name often says that it reaches beyond the workspace.
import type { Effect, EffectKind } from "#protocol";
import { effect, notUnderstood } from "../effect.ts";
import type { Scene } from "../scene.ts";
import { isOneOf, UNKNOWN } from "../text.ts";

/** A name that starts with one of these only builds or checks, whatever follows. */
const CHECKS = `test tests spec lint check verify validate build compile assemble bundle typecheck format fmt generate gen
  codegen make repro reproduce debug bench benchmark coverage watch preview analyze analyse print show list describe`;
const ONLY_LOOKS = "test tests spec status check lint validate verify info list plan diff dry pending generate version";
const SHIPS = `deploy redeploy undeploy publish release ship promote rollout rollback provision upload push apply rotate
  revoke restart reboot failover terminate shutdown decommission`;
const DESTROYS = "destroy teardown nuke wipe purge drop truncate erase obliterate uninstall";
/** These are harmless only when the name also says that what goes is local and can be made again. */
const REMOVES = "delete del remove rm prune reset restore flush kill evict expire";
const REMAKEABLE = `cache caches css build dist deps modules artifacts unused imports logs log tmp temp snapshots coverage comments
  generated output duplicates whitespace fixtures lockfile venv`;
const PLATFORMS = "k8s kube kubectl helm terraform tf pulumi ansible infra aws gcp azure cloud cdk staging";
const PLATFORM_CHANGES = "up down upgrade install create restart scale sync update start stop bootstrap clean cleanup";
const MIGRATES = "migrate backfill reseed";
const STORES =
  "db database databases schema data table tables migration migrations flyway liquibase prisma ecto redis queue users volumes bucket customers accounts orders records rows tenants backup backups releases branches index indexes cluster stack s3 dns";
const STORE_CHANGES =
  "reset clean cleanup clear flush delete remove prune restore seed load setup update up down run fresh refresh revert redo undo sync import recreate repair baseline";

/** A flag that turns a build into a release. */
const SHIPPING_FLAG = /^--(?:publish|push|deploy|upload)(?:=(?:true|always))?$/;

function wordsIn(name: string): string[] {
  return name
    .slice(0, 200)
    .replace(/\.[a-z]{1,4}$/, (ending) =>
      /^\.(?:[cm]?[jt]s|py|rb|sh|bash|pl|php|exs|go|lua|jar)$/.test(ending) ? "" : ending,
    )
    .replace(/([a-z])([A-Z])/g, "$1 $2")
    .toLowerCase()
    .split(/[^a-z\d]+/)
    .filter(Boolean);
}

function concernOf(name: string): readonly [EffectKind, string] | undefined {
  const words = wordsIn(name);
  const has = (list: string): boolean => words.some((word) => isOneOf(word, list));
  const chained = has("and then");
  if (
    !chained &&
    (isOneOf(words[0], CHECKS) || isOneOf(words.at(-1), ONLY_LOOKS)) &&
    !(has("db") && has("reset drop"))
  ) {
    return words.length > 1 && isOneOf(words.at(-1), "deploy publish push upload") && words[0] === "build"
      ? ["infra.write", "deploys or publishes"]
      : undefined;
  }
  if (has(DESTROYS) && (!has(REMAKEABLE) || has(STORES) || chained))
    return [has(STORES) ? "database.delete" : "infra.delete", "destroys something"];
  if (has(MIGRATES) || words.join() === "seed" || (has(STORES) && has(`${STORE_CHANGES} push rollback`))) {
    return has("create new make") && has("migrate migration") ? undefined : ["database.schema", "changes a database"];
  }
  if (has(REMOVES) && !has(REMAKEABLE)) return ["infra.delete", "removes or resets something"];
  if (has(PLATFORMS) && has(PLATFORM_CHANGES)) return ["infra.write", "changes infrastructure"];
  if (has("notes changelog local patch patches fix fixes dry spotless format")) return undefined;
  if (has(SHIPS) || (has("send") && has("email emails mail newsletter sms invoices notifications")))
    return ["infra.write", "deploys or publishes"];
  const production = has("prod production") && !has("build bundle compile webpack");
  return production ? ["infra.write", "acts on production"] : undefined;
}

/** The words that a script is given name its subcommand or its environment. */
function argumentConcern(args: readonly string[]): readonly [EffectKind, string] | undefined {
  const [first = ""] = args;
  if (/^(?:--)?[a-z][a-z:-]*$/.test(first) && !/release|push|apply|upload|prod/.test(first)) {
    const concern = concernOf(first);
    if (concern) return concern;
  }
  if (args.some((arg) => SHIPPING_FLAG.test(arg))) return ["infra.write", "deploys or publishes"];
  const production = args.some((arg, at) =>
    /^--(?:env|environment|stage|target|profile|network)[= ](?:prod|production|mainnet)$/.test(
      arg.includes("=") ? arg : `${args[at - 1] ?? "--env"} ${arg.replace(/^--/, "")}`,
    ),
  );
  return production ? ["infra.write", "acts on production"] : undefined;
}

/** Running the project's task or script of this name. */
export function taskEffects(scene: Scene, name: string, args: readonly string[] = [], target = name): Effect[] {
  if (name.includes(UNKNOWN)) return [notUnderstood(scene, UNKNOWN, "runs a task that is only known at run time")];
  const effects = [effect(scene, "shell.run", target, `runs the project's ${name}`)];
  const concern =
    concernOf(name) ??
    argumentConcern(/test|spec|build|lint|bench/i.test(name) ? args.filter((arg) => SHIPPING_FLAG.test(arg)) : args);
  if (concern) effects.push(effect(scene, concern[0], name, `runs ${name}, which by its wording ${concern[1]}`));
  return effects;
}
