// No spec lists every flag and subcommand. Where one would let a command pass, these words still speak against it.

import type { Effect } from "#protocol";
import { effect, notUnderstood } from "../effect.ts";
import { namesSecret } from "../redact/secret-names.ts";
import { isOneOf } from "../text.ts";
import { changeOf } from "../verbs.ts";
import type { Route } from "./subcommands.ts";
import type { Behaviour, Call } from "./types.ts";

const REVEALING_FLAG =
  /^--?(?:(?:show|reveal|include|with|print|display|expose)-?(?:secret|password|token|credential|sensitive|private-key|key)s?(?:-values?)?|reveal|unmask|no-mask|decrypt|no-redact|unredacted)$/;
const SHIPPING_FLAG = /^--(?:publish|push|deploy|upload|broadcast|destroy|purge|wipe|drop(?:-\w+)?)$/;
const SHIPPING_WORDS =
  "publish unpublish deploy undeploy push upload release promote destroy purge wipe login self-update selfupdate uninstall install";
const HOLDS_SECRETS =
  /^(?:[\w-]+[-_:])?(?:secrets?|passwords?|credentials?|creds|tokens?|(?:api|access|private|admin|master|shared|auth|primary)-?keys?|connection-?strings?)$/;
/** A query or template that picks a secret, or a process's variables, out of a larger answer. */
const PICKS_SECRETS =
  /Config\.Env\b|Environment\.Variables|(?:^|[.\]])Environment$|(?:[Pp]assword|PASSWORD|SECRET|TOKEN|API_KEY|[Ss]ecret(?:Access)?Key|[cC]lientSecret|[Pp]rivateKey|[Cc]onnectionString)\b/;

function revealsSecrets(call: Call, route: Route, remote: boolean): boolean {
  if (route.flags.some(({ name, value }) => REVEALING_FLAG.test(name) && value !== "false")) return true;
  if (!remote) return false;
  const picks = [
    ...call.values("--query --format --template"),
    ...(call.path.includes("inspect") ? call.operands : []),
  ];
  if (picks.some((pick) => PICKS_SECRETS.test(pick.slice(0, 400)))) return true;
  // Listing or describing secrets gives their names. Getting one gives its value.
  const [group = "", verb = ""] = call.path.slice(-2);
  const gets = /^(?:get|show|view|read|retrieve|export)(?:-|$)/.test(verb);
  const namesOne = isOneOf(group, "kv key config env var variable param") && call.operands.some(namesSecret);
  return gets && (namesOne || HOLDS_SECRETS.test(group) || HOLDS_SECRETS.test(verb));
}

/** What the wording of a call adds to the harmless effects that its spec gave it. */
export function unlistedEffects(call: Call, route: Route, behaviour: Behaviour, found: readonly Effect[]): Effect[] {
  const own = found.filter(({ program }) => program === undefined);
  if (own.some(({ risk }) => risk === "dangerous")) return [];
  const { scene, program, operands } = call;
  const remote = own.some(({ kind }) => kind === "infra.read" || kind === "api.read");
  if (own.length > 0 && revealsSecrets(call, route, remote))
    return [effect(scene, "secret.read", program, `asks ${program} to show secrets`)];
  // A program that is given no subcommand usually prints its help, but `pipenv --rm` does not.
  const order =
    found.length === 0 &&
    route.nodes.at(-1)?.subcommands &&
    route.flags.find(({ name, role }) => !role && changeOf(/^--([a-z]+)/.exec(name)?.[1]));
  if (order)
    return [notUnderstood(scene, `${program} ${order.name}`, `uses ${program} in a way that Holdpoint does not know`)];
  if (behaviour.effect !== "shell.run" || call.has("--dry-run -n") || call.path.includes("check")) return [];
  const flag = route.flags.find(
    ({ name, value }) =>
      (SHIPPING_FLAG.test(name) && !isOneOf(value, "false never")) ||
      /(?:^|\.)(?:publish|push|deploy)=true$/.test(value ?? ""),
  )?.name;
  const isSubcommand = call.path.length === 0 && behaviour.operands !== "task" && call.args[0] === operands[0];
  const word = flag ?? (isSubcommand && isOneOf(operands[0], SHIPPING_WORDS) ? operands[0] : undefined);
  return word
    ? [
        effect(
          scene,
          "infra.write",
          program,
          `runs ${program} ${word}, which by its wording reaches beyond the workspace`,
        ),
      ]
    : [];
}
