// What the tools that manage remote systems have in common.
import type { Effect } from "#protocol";
import { effect } from "../../effect.ts";
import type { Call, CommandNode, CommandSpec } from "../../spec/types.ts";
import { isOneOf } from "../../text.ts";
import { changeOf } from "../../verbs.ts";

export type Table = NonNullable<CommandNode["subcommands"]>;

export const READ: CommandNode = { effect: "infra.read", operands: "target" };
export const WRITE: CommandNode = { effect: "infra.write", operands: "target" };
export const DELETE: CommandNode = { effect: "infra.delete", operands: "target" };
export const SECRET: CommandNode = { effect: "secret.read", network: true, operands: "target" };
/** Only looks at, or works on, the project's own files. */
export const LOCAL: CommandNode = { effect: "shell.read", operands: "text" };
export const BUILD: CommandNode = { effect: "shell.run", operands: "text" };
export const INSTALL: CommandNode = { effect: "shell.install", operands: "target" };
export const FORMAT: CommandNode = { operands: "edit", defaultOperand: "." };
export const SIGN_IN: CommandNode = {
  effect: "shell.system",
  operands: "text",
  why: "changes the account or the system that later commands act on",
};
export const SESSION: CommandNode = {
  effect: "infra.write",
  risk: "dangerous",
  operands: "target",
  why: "opens a session on a remote system, in which anything can be done",
};

/** A change that only shows its plan when given one of these flags. */
export function unlessPreview(node: CommandNode, flag: string, preview: CommandNode = READ): CommandNode {
  return { ...node, when: [{ flag, effect: preview.effect }, ...(node.when ?? [])] };
}

function groupOrderEffects({ scene, program, path, operands }: Call): Effect[] {
  const isGroup =
    isOneOf(path.at(-1), "logs events history status search") &&
    !isOneOf(operands[0], "read list get show describe tail");
  const verb = operands.slice(0, isGroup ? 2 : 0).find((word) => !isOneOf(word, "deploy run") && changeOf(word));
  const change = changeOf(verb);
  return change ? [effect(scene, `infra.${change}`, program, `may ${verb} something with ${program}`)] : [];
}

/** A word such as `logs` may be a group with verbs of its own, as in `logs delete`. */
export const READ_OR_GROUP: CommandNode = {
  ...READ,
  handler: groupOrderEffects,
  when: [
    {
      operand: "delete|destroy|remove|rm|del|purge|clear|reset|prune|flush|drop|truncate|wipe|terminate",
      effect: "infra.delete",
    },
    {
      operand:
        "create|set|unset|update|add|enable|disable|write|rollback|restore|promote|resend|replay|retry|cancel|put|edit|apply|import|on|off|restart|stop|kill|revoke|rotate",
      effect: "infra.write",
    },
  ],
};

/** For tools whose commands are groups followed by a verb. The first verb decides. */
export const VERBS: Table = {
  "list ls describe show get view info inspect status logs tail history events search whoami wait exists read list-* describe-* show-* get-* check-*":
    READ_OR_GROUP,
  "delete destroy remove rm del purge terminate prune uninstall wipe reset rebuild delete-* remove-* purge-* *-delete":
    DELETE,
  "create add update set unset put patch edit apply deploy redeploy up down start stop restart reboot resize scale enable disable attach detach import restore rollback promote publish upload move rename cancel suspend resume pause upgrade install invoke execute submit rotate revoke grant assign swap failover deallocate migrate push shutdown kill replace clone copy trigger create-* add-* update-* set-* power-* reset-*":
    WRITE,
  "login logout": SIGN_IN,
  "ssh console shell connect exec": SESSION,
};

/** A group whose reads show secret values, as it may when given no verb. */
export const SECRET_GROUP: CommandNode = {
  effect: "secret.read",
  verbs: { ...VERBS, "list ls show get view read export pull download reveal": SECRET },
};

/** A group that lists when it is given no verb. */
export const LISTING_GROUP: CommandNode = { effect: "infra.read", verbs: VERBS };

/** A spec for a tool that follows the usual verbs, with its exceptions. */
export function byVerb(spec: CommandSpec): CommandSpec {
  return { ...spec, verbs: { ...VERBS, ...spec.verbs } };
}
