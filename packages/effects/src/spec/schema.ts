import { z } from "zod";
import { EFFECT_KINDS, RISKS } from "#protocol";
import { wholeWord } from "../text.ts";
import { exampleFailure } from "./examples.ts";
import type { CommandNode, CommandSpec, Role } from "./types.ts";

function isPattern(pattern: string): boolean {
  try {
    // A repeated group that itself repeats can take exponential time.
    return Boolean(wholeWord(pattern)) && !/[*+}]\)[*+{]/.test(pattern);
  } catch {
    return false;
  }
}

/** Built-in specs have further keys and roles, which may change. These are the ones that policies can rely on. */
const PUBLIC_ROLES = [
  "text",
  "switch",
  "target",
  "host",
  "cwd",
  "read",
  "send",
  "write",
  "delete",
  "delete-tree",
  "script",
  "shell",
  "sql",
] as const satisfies readonly Role[];

function buildSchema(): z.ZodType<CommandSpec> {
  const kind = z.enum(EFFECT_KINDS);
  const role = z.enum(PUBLIC_ROLES);
  const names = z.string().regex(/\S/, "must not be empty");
  const flagNames = z.string().regex(/^-\S+(?: +-\S+)*$/, 'list flags with their dashes, such as "-n --namespace"');
  const pattern = z.string().refine(isPattern, "must be a regular expression with no nested repetition");
  const outcome = {
    effect: z.union([kind, z.array(kind).min(1)]).optional(),
    risk: z.enum(RISKS).optional(),
    why: names.optional(),
    safer: names.optional(),
  };
  const exception = z
    .strictObject({
      ...outcome,
      flag: flagNames.optional(),
      value: pattern.optional(),
      without: flagNames.optional(),
      operand: pattern.optional(),
    })
    .refine(({ flag, without, operand }) => flag ?? without ?? operand, "say when, with `flag`, `without` or `operand`")
    .refine(({ flag, value }) => value === undefined || flag !== undefined, "`value` needs a `flag` to belong to");
  const nodeFields = {
    ...outcome,
    network: z.boolean().optional(),
    flags: z.record(flagNames, role).optional(),
    operands: z.union([role, z.array(role).min(1)]).optional(),
    stdin: role.optional(),
    runs: z
      .strictObject({
        after: z.int().nonnegative().optional(),
        elsewhere: z.boolean().optional(),
        shell: z.boolean().optional(),
      })
      .optional(),
    when: z.array(exception).optional(),
    subcommands: z.lazy(() => z.record(names, z.union([kind, node]))).optional(),
  };
  const saysSomething = (given: CommandNode): boolean =>
    [given.effect, given.operands, given.runs, given.subcommands].some((part) => part !== undefined);
  const silent = "say what it does, with `effect`, `operands`, `runs` or `subcommands`";
  const node: z.ZodType<CommandNode> = z.strictObject(nodeFields).refine(saysSomething, silent);
  return z
    .strictObject({
      program: names,
      ...nodeFields,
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
