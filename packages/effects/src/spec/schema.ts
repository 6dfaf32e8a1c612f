import { z } from "zod";
import { EFFECT_KINDS, RISKS, SQL_DIALECTS, TRAITS } from "#protocol";
import { wholeWord } from "./apply.ts";
import { exampleFailure } from "./examples.ts";
import { type CommandNode, type CommandSpec, ROLES } from "./types.ts";

function isPattern(pattern: string): boolean {
  try {
    // A repeated group that itself repeats can take exponential time.
    return Boolean(wholeWord(pattern)) && !/[*+}]\)[*+{]/.test(pattern);
  } catch {
    return false;
  }
}

function buildSchema(): z.ZodType<CommandSpec> {
  const kind = z.enum(EFFECT_KINDS);
  const role = z.enum(ROLES);
  const names = z.string().regex(/\S/, "must not be empty");
  const flagNames = z.string().regex(/^-\S+(?: +-\S+)*$/, 'list flags with their dashes, such as "-n --namespace"');
  const pattern = z.string().refine(isPattern, "must be a regular expression with no nested repetition");
  const behaviour = {
    effect: z.union([kind, z.array(kind)]).optional(),
    risk: z.enum(RISKS).optional(),
    why: names.optional(),
    safer: names.optional(),
    traits: z.array(z.enum(TRAITS)).optional(),
    network: z.boolean().optional(),
    operands: z.union([role, z.array(role)]).optional(),
    lastOperand: role.optional(),
    defaultOperand: names.optional(),
    stdin: role.optional(),
    runs: z
      .strictObject({
        after: z.int().nonnegative().optional(),
        elsewhere: z.boolean().optional(),
        shell: z.boolean().optional(),
      })
      .optional(),
  };
  const exception = z
    .strictObject({
      ...behaviour,
      flag: flagNames.optional(),
      value: pattern.optional(),
      without: flagNames.optional(),
      operand: pattern.optional(),
      maxOperands: z.int().nonnegative().optional(),
    })
    .refine(({ flag, value }) => value === undefined || flag !== undefined, "`value` needs a `flag` to belong to");
  const table = z.lazy(() => z.record(names, z.union([kind, node])));
  const nodeFields = {
    ...behaviour,
    flags: z.record(flagNames, role).optional(),
    when: z.array(exception).optional(),
    subcommands: table.optional(),
    verbs: table.optional(),
    dialect: z.enum(SQL_DIALECTS).optional(),
    flagsFirst: z.boolean().optional(),
  };
  const saysSomething = (given: CommandNode): boolean =>
    [given.effect, given.operands, given.runs, given.subcommands, given.verbs].some((part) => part !== undefined);
  const silent = "say what it does, with `effect`, `operands`, `runs`, `subcommands` or `verbs`";
  const node: z.ZodType<CommandNode> = z.strictObject(nodeFields).refine(saysSomething, silent);
  return z
    .strictObject({
      program: names,
      ...nodeFields,
      longFlags: z.boolean().optional(),
      abbreviates: z.boolean().optional(),
      actsOn: z.enum(["kubeContext", "cloudProfile"]).optional(),
      examples: z
        .array(z.tuple([names, z.enum(RISKS), kind.optional()]))
        .min(1, 'give at least one, such as ["mytool status", safe]'),
    })
    .refine(saysSomething, silent)
    .superRefine((spec, check) => {
      if (check.issues.length > 0) return;
      spec.examples.forEach((example, at) => {
        const message = exampleFailure(example, [spec]);
        if (message) check.addIssue({ code: "custom", path: ["examples", at], message });
      });
    });
}

/** An operator's spec, as written in the policy file. One that fails its own examples is refused. */
export const commandSpecSchema: z.ZodType<CommandSpec> = /* @__PURE__ */ z.lazy(buildSchema);
