import type { ActionOf, Effect } from "#protocol";
import { effect } from "../effect.ts";
import { isSecretPath } from "../files/knowledge.ts";
import { redact } from "../redact/index.ts";
import { namesSecret } from "../redact/secret-names.ts";
import { type Scene, withMarkers } from "../scene.ts";
import { isOneOf } from "../text.ts";
import { changeOf } from "../verbs.ts";
import {
  codeEffects,
  commandEffects,
  hasLocalFiles,
  isFileTool,
  isRequest,
  pathEffects,
  requestEffects,
  sqlEffects,
} from "./arguments.ts";
import { type ToolCall, toolCall } from "./call.ts";
import { ruleEffects, ruleFor, specsOf } from "./known.ts";
import { revealsSecrets, type Verb, wordsOfName } from "./names.ts";

export { pageAfter } from "./page.ts";

const DOMAINS: [RegExp, "infra" | "database"][] = [
  [/kube|k8s|helm|docker|aws|gcp|gcloud|azure|terraform|pulumi|argo/, "infra"],
  [/postgres|mysql|sqlite|mongo|redis|clickhouse|database|elastic/, "database"],
];

const WHY: Record<Verb, string> = { read: "reads through", write: "makes a change through", delete: "deletes through" };

/** Names that say only "do what the argument says". */
const ONLY_RUNS = /^(?:\w+_)?(?:run|exec|execute|query|call|start_process|bash|shell|terminal|sql|repl)(?:_\w+)?$/;

const REVEALS =
  /decrypt|reveal|unmask|^(?:show|include|with)[-_]?(?:secret|secure|sensitive|password|credential|token)/i;

function namedEffect(call: ToolCall, verb: Verb | undefined): Effect {
  const { scene, label } = call;
  const domain = DOMAINS.find(([pattern]) => pattern.test(call.server))?.[1] ?? "tool";
  if (verb) return effect(scene, `${domain}.${verb}`, label, `${WHY[verb]} ${label}`);
  const safer = "The person you work for can allow this tool in the policy, or trust its server's annotations.";
  return effect(scene, "tool.opaque", label, `calls ${label}, whose effect is not known`, { safer });
}

function secretEffects(call: ToolCall, isDescribed: boolean): Effect[] {
  const asksForSecret = call.texts("resourcetype resource kind").some((type) => /(?:^|,)secrets?\b/i.test(type));
  const onlyNames = /list|describe/.test(call.name);
  const decrypts = Object.entries(call.args).some(([key, value]) => value === true && REVEALS.test(key));
  const holdsSecrets = call.texts("collection table tablename").some((name) => namesSecret(name.replace(/s$/, "")));
  const namesOne = call
    .texts("key name path objectkey field variable")
    .some((name) => namesSecret(name) || (!hasLocalFiles(call) && isSecretPath(`/${name}`)));
  if (
    call.verb !== "read" ||
    !(
      (!isDescribed && revealsSecrets(call.words)) ||
      decrypts ||
      (holdsSecrets && !onlyNames && !/count|schema/.test(call.name)) ||
      (namesOne && /get|read/.test(call.name) && !isFileTool(call)) ||
      (asksForSecret && !onlyNames)
    )
  )
    return [];
  return [effect(call.scene, "secret.read", call.label, `reveals secrets through ${call.label}`, { scope: "remote" })];
}

/** A tool that is named for reading still does what its query or its switches say. */
function hiddenChangeEffects(call: ToolCall): Effect[] {
  if (call.name.includes("aggregate") && /"\$(?:out|merge)"/.test(JSON.stringify(call.args))) {
    return [effect(call.scene, "database.write", call.label, "writes a query's result into a collection")];
  }
  const isGraph = /neo4j|graph|cypher/.test(call.server + call.name);
  const writes = (text: string): boolean =>
    /^\s*mutation\b\s*[\w({]/.test(text) || (isGraph && /\b(?:DELETE|CREATE|MERGE|SET|REMOVE|DROP)\b/.test(text));
  const switched = Object.entries(call.args).some(([key, value]) => {
    const [verb] = value === true ? wordsOfName(key) : [];
    return changeOf(verb) === "delete" || isOneOf(verb, "fix autofix repair apply confirm execute commit");
  });
  return call.verb === "read" && (switched || call.texts("query cypher document").some(writes))
    ? [namedEffect(call, "write")]
    : [];
}

function leakEffects(call: ToolCall, effects: Effect[]): Effect[] {
  const texts = call.texts("query q text body message content prompt");
  if (!effects.some(({ kind }) => kind.startsWith("tool.")) || texts.every((text) => redact(text) === text)) return [];
  return [effect(call.scene, "secret.send", call.label, `sends a credential to ${call.label}`)];
}

/** The effects of what the arguments hold, and whether they are all that the tool does. */
function contentEffects(call: ToolCall, hasOwnPaths: boolean): { effects: Effect[]; complete: boolean } {
  const run = [...sqlEffects(call), ...commandEffects(call), ...codeEffects(call)];
  const [paths, requests] = [hasOwnPaths ? [] : pathEffects(call), requestEffects(call)];
  const onlyRuns =
    ONLY_RUNS.test(call.name) && !/create|update|write|save|schedule|insert/.test(call.name) && call.verb !== "delete";
  const complete =
    (run.length > 0 && onlyRuns) || (paths.length > 0 && isFileTool(call)) || (requests.length > 0 && isRequest(call));
  return { effects: [...run, ...paths, ...requests], complete };
}

export function classifyTool(action: ActionOf<"tool">, outer: Scene): Effect[] {
  const shortTexts = Object.values(action.arguments).filter((value) => typeof value === "string" && value.length < 200);
  const call = toolCall(action, withMarkers(outer, [action.server, ...shortTexts.map(String)]));
  const { readOnlyHint, destructiveHint } = action.annotations ?? {};
  const isTrusted = outer.settings.trustedServers.includes(action.server);
  const rule = ruleFor(call);
  const known = rule ? ruleEffects(rule, call) : [];
  const isDescribed = known.length > 0;
  const content =
    isDescribed && rule?.handler
      ? { effects: [], complete: true }
      : contentEffects(call, isDescribed && rule?.paths !== undefined);
  // A server's word lowers risk only if the policy trusts it, and never against what a name or argument shows.
  const verb = isTrusted && readOnlyHint === true && call.verb !== "delete" ? "read" : call.verb;
  const effects = [...known, ...content.effects, ...secretEffects(call, isDescribed), ...hiddenChangeEffects(call)];
  if (!isDescribed && !content.complete) effects.push(namedEffect(call, verb));
  // Playwright calls every tool destructive that is not a plain read, so a browser's spec knows better.
  const isBrowsing = (): boolean => isDescribed && specsOf(call.server, call.words).some(({ pages }) => pages);
  const showsWhatItChanges = (content.complete || isBrowsing()) && effects.some(({ risk }) => risk !== "safe");
  if (destructiveHint === true && readOnlyHint !== true && !showsWhatItChanges && verb !== "delete") {
    effects.push(
      effect(call.scene, "tool.write", call.label, `may destroy data, says the server of ${call.label}`, {
        risk: "dangerous",
      }),
    );
  } else if (readOnlyHint === false && effects.every(({ risk }) => risk === "safe") && !content.complete) {
    effects.push(namedEffect(call, "write"));
  }
  return [...effects, ...leakEffects(call, effects)];
}
