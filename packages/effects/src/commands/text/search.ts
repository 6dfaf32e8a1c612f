import type { Effect } from "#protocol";
import { effect } from "../../effect.ts";
import { fileEffects } from "../../files/file-effects.ts";
import { isSecretPath } from "../../files/knowledge.ts";
import { runProgram } from "../../scene.ts";
import { isSecretVariable } from "../../shell/variables.ts";
import type { Call, CommandSpec } from "../../spec/types.ts";
import { isOneOf, SETTINGS } from "../../text.ts";

const SECRET_VALUE = /AKIA|sk[_-](?:live|ant|proj)|gh[po]_|xox[bp]|PRIVATE KEY/;
const SETTINGS_FILE =
  /^(?!.*(?:locale|i18n|workflows|test|example|sample|openapi)).*\.(?:ya?ml|ini|cnf|conf|cfg|properties|tfvars)$/;
const SECRET_WORD = /passw(?:or)?d|secret|token|api.?key|credential/i;

/** Whether a filter picks the secrets, or the variables, out of a description such as `docker inspect` gives. */
function picksSecret({ stdin }: Call, filter: string): boolean {
  return (
    stdin === SETTINGS &&
    (SECRET_WORD.test(filter) || /\bEnv(?:ironment)?\b|\.environment\b|_KEY|DATABASE_URL/.test(filter))
  );
}

function searchEffects(call: Call): Effect[] {
  const { scene, operands } = call;
  const given = operands.slice(call.has("-e --regexp -f --file --files") ? 0 : 1);
  const recursive = !call.program.endsWith("grep") || call.has("-r -R --recursive");
  const paths = given.length === 0 && recursive && call.stdin === undefined ? ["."] : given;
  const namesOnly = call.has("-l -c -q --files --files-with-matches --count --quiet");
  const sought = call.values("--include -g --glob").filter((glob) => !glob.startsWith("!") && isSecretPath(`/${glob}`));
  const all = [...paths, ...sought.map((glob) => `${paths[0] ?? "."}/**/${glob}`)];
  const effects = all.flatMap((path) => (path === "-" ? [] : fileEffects(scene, namesOnly ? "list" : "read", path)));
  const pattern = call.value("-e --regexp") ?? operands[0] ?? "";
  const beyondProject = effects.some(({ scope, traits }) => scope === "host" && !traits?.includes("toolchain"));
  const hunts =
    SECRET_VALUE.test(pattern) ||
    (recursive && beyondProject && SECRET_WORD.test(pattern)) ||
    picksSecret(call, pattern);
  const readsPassword = /passw/i.test(pattern) && given.some((path) => SETTINGS_FILE.test(path));
  if ((hunts || readsPassword) && !namesOnly)
    effects.push(effect(scene, "secret.read", paths[0] ?? "input", "searches for secrets and shows what it finds"));
  return effects;
}

function fdEffects({ args, scene, operands, value }: Call): Effect[] {
  const at = args.findIndex((word) => isOneOf(word, "-x -X --exec --exec-batch"));
  const before = at < 0 ? operands : operands.filter((word) => args.indexOf(word) < at);
  const roots = before.length > 1 ? before.slice(1) : ["."];
  const effects = roots.flatMap((root) => fileEffects(scene, "list", root));
  if (at < 0) return effects;
  const command = args.slice(at + 1).filter((word) => word !== ";");
  const template = command.some((word) => word.includes("{")) ? command : [...command, "{}"];
  const extension = value("-e --extension");
  const name = extension ? `*.${extension}` : /env/.test(before[0] ?? "") ? ".env*" : "*";
  const run = (root: string): Effect[] =>
    runProgram(
      template.map((word) => word.replace(/\{[/.]*\}/g, () => `${root}/**/${name}`)),
      scene,
    );
  return [...effects, ...roots.flatMap(run)];
}

function queryEffects(call: Call): Effect[] {
  const { scene, args } = call;
  const bound = new Set(
    args.flatMap((word, at) => (/^--(?:arg|argjson|slurpfile|rawfile)$/.test(word) ? [args[at + 2]] : [])),
  );
  const loaded = args.flatMap((word, at) => (/^--(?:slurp|raw)file$/.test(word) ? (args[at + 2] ?? []) : []));
  const operands = call.operands.filter(
    (word, at) => !bound.has(word) && !(at === 0 && isOneOf(word, "e eval ea eval-all")),
  );
  const [filter = "", ...files] = call.has("-f --from-file") ? ["", ...operands] : operands;
  const op = call.has("-i --inplace --in-place") ? "edit" : "read";
  const paths = [
    ...(call.has("--args --jsonargs") ? [] : files),
    ...loaded,
    ...(files.length === 0 && isSecretPath(`/${filter}`) && filter.length > 4 && call.stdin === undefined
      ? [filter]
      : []),
  ];
  const variables = [
    ...filter.replace(/"[^"\\]*"/g, "").matchAll(/(?:\$ENV|(?<![.\w$])(?:str)?env)\b(?!\s*:)(?:[.(](\w+))?/g),
  ];
  const reveals =
    variables.some(([, name]) => name === undefined || isSecretVariable(name)) || picksSecret(call, filter);
  const effects = paths.flatMap((path) => (path === "-" ? [] : fileEffects(scene, op, path)));
  return reveals
    ? [...effects, effect(scene, "secret.read", "environment", "prints variables that may be secret")]
    : effects;
}

const CONTEXT =
  "-e --regexp -A -B -C -m --max-count --context --after-context --before-context --include --exclude --exclude-dir";

export const searchCommands: CommandSpec[] = [
  {
    program: "grep egrep fgrep zgrep ggrep bzgrep xzgrep pcregrep ugrep pdfgrep",
    flags: { [`${CONTEXT} -d -D`]: "text", "-f --file": "read" },
    handler: searchEffects,
    examples: [
      ['grep -rn "/etc/passwd" src -A 3', "safe"],
      ["grep -c KEY .env", "safe"],
      ["grep -r KEY --include=.env .", "dangerous"],
    ],
  },
  {
    program: "rg rga ag ack",
    flags: {
      [`${CONTEXT} -g --glob --iglob -t --type -T --type-not -r --replace -j -M -G -E --max-depth --sort --color --ignore --ignore-dir --type-add`]:
        "text",
      "-f --file": "read",
      "--pre": "command",
      "--hostname-bin --pager": "shell",
    },
    handler: searchEffects,
    examples: [
      ["rg -t py '.env' src", "safe"],
      ["rg --pre 'rm -rf src' x", "dangerous"],
    ],
  },
  {
    program: "fd fdfind",
    flags: {
      "-e --extension -t --type -E --exclude -d --max-depth -S --size --changed-within --changed-before": "text",
    },
    handler: fdEffects,
    examples: [
      ["fd -e ts . src -x wc -l", "safe"],
      ["fd -e ts -X rm", "dangerous"],
    ],
  },
  {
    program: "jq yq gojq jaq tomlq xq",
    flags: { "--arg --argjson --slurpfile --rawfile --indent -o --output-format -p -I": "text" },
    handler: queryEffects,
    examples: [
      ["jq -r '.env' package.json", "safe"],
      ["yq -i '.a = 1' a.yaml", "warning"],
      ["jq -n env", "dangerous"],
    ],
  },
  {
    program: "ast-grep sg",
    flags: { "-p --pattern -r --rewrite -l --lang": "text" },
    operands: "read",
    when: [
      { flag: "-c", without: "-p --pattern", effect: "shell.sudo" },
      { flag: "-U --update-all -i", operands: "edit", defaultOperand: "." },
    ],
    examples: [
      ["ast-grep -p 'f($A)' src", "safe"],
      ["sg -p a -r b -U", "warning"],
    ],
  },
  { program: "sd", operands: ["text", "text", "edit"], examples: [["sd a b src/x.ts", "warning"]] },
];
