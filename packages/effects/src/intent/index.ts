import type { ActionOf, Effect } from "#protocol";
import { effect } from "../effect.ts";
import { type Scene, withMarkers } from "../scene.ts";
import { isOneOf } from "../text.ts";
import { changeOf } from "../verbs.ts";

type Wish = "read" | "write" | "delete" | "unclear" | "nothing";

const FILLERS = `please pls kindly hey hi hello ok okay so now just also first next finally quickly thanks thank you me us go ahead
  and then but lets let's i we i'd we'd need want like to would could can will mind try help maybe actually`;
const ASKS = `what what's whats why when where where's which who who's whose how how's is are was were does did has have had any
  anything am isn't aren't wasn't didn't doesn't`;
const LOOKS = `current latest recent show list get describe explain tell check view display find search look see read print summarize summarise compare count
  inspect review tail watch monitor status logs log fetch give investigate diagnose analyze analyse verify confirm know understand
  wonder wondering grep top diff report walk remind identify examine graph plot estimate`;
const ALSO_DELETES = "tear clean rid free";
const ALSO_CHANGES = "roll turn switch post release fix shut spin take bring fail flip cycle do point cut let open";
const THINGS = "pod node cluster service deployment database db api app job build queue disk memory cpu error";
/** What follows one of these is an order, even inside a request to look. */
const LEADS_TO_ORDER = "please should must can could just now go";

const SECRETS =
  /\b(?:passwords?|credentials?|secrets?|(?<!\b(?:primary|foreign|cache|redis|public|sort|partition|the|of|many)[ _-])keys?|tokens?|connection string|env(?:ironment)? var(?:iable)?s|kubeconfig|database_url)\b|_(?:key|token|secret|password)\b|\.env\b(?!\.example)/;
const ABOUT_SECRETS =
  /^(?:why|when|how|who|is|are|does|did|explain)\b|^(?:which|list)\b(?!.*\b(?:passwords?|values?|credentials)\b)|\b(?:expir|rotat|usage|polic|reset)/;

function changeIn(words: string[]): Wish | undefined {
  if (words.some((word) => changeOf(word) === "delete" || isOneOf(word, ALSO_DELETES))) return "delete";
  return words.some((word) => changeOf(word) || isOneOf(word, ALSO_CHANGES)) ? "write" : undefined;
}

/** `purging`, `dropped` and `restarting` as the verbs that they may come from. */
function stemsOf(word: string): string[] {
  const stem = word.replace(/(?:ing|ed)$/, "");
  return stem === word ? [word] : [stem, `${stem}e`, stem.slice(0, -1)];
}

/** Orders that open like a question or like a request to look. */
const DISGUISED_ORDER =
  /^(?:(?:when|where)(?:ever)? (?!(?:is|are|was|were|do|does|did|will|would|can|could|should|has|have|in|exactly)\b)|what (?:(?:i|we) (?:\w+ )?(?:need|want)|would .* is \w+ing)|(?:have|has) (?!(?:we|you|i|they|there|any\w*|a look)\b)(?!.* been\b)(?:\d|.*ed$)|(?!(?:what|why|which|how|who|when|where|explain|check|tell|verify|is|are)\b).* (?:should|must|needs? to|has to) (?:be|go)\b|see (?:to|that)\b|find a way|top up|log (?:in|out|off|\S+ (?:\S+ )?(?:out|off))\b|check (?:in|out)\b|(?:get|give) (?!.*\b(?:logs?|list|report|summary|who)\b).*\b(?:access|admin|root|sudo|permissions?|rights)\b(?! (?:of|for)\b)|give (?!me|us)|confirm (?!that|whether|if|the \S+ (?:\S+ )?(?:is|are|was|has)))/;

function wishOf(clause: string): Wish {
  const all = clause.match(/[\p{L}\d][\p{L}\d'_./-]*/gu) ?? [];
  const start = all.findIndex((word) => !isOneOf(word, FILLERS));
  if (start < 0) return "nothing";
  const words = all.slice(isOneOf(all[start], "kubectl docker helm git") ? start + 1 : start);
  const opening = words.slice(0, 3).join(" ");
  const suggests =
    /^(?:why (?:not|don't)|(?:how|what) about|is it (?:possible|ok)|are you able|any chance|get (?:rid|.* (?:back|up))|give \S+ (?:admin|access|root)|log \S+ out)/.test(
      opening,
    );
  const asksAgent = /\b(?:when|once) you(?:'ve| have)\b|\byou (?:could|can|to|just|mind)\b|^tell (?!me|us)/.test(
    words.join(" "),
  );
  if (
    suggests ||
    asksAgent ||
    DISGUISED_ORDER.test(words.slice(0, 40).join(" ")) ||
    /^get .*\b(?:\w+ed(?: up| out| down| off| back)?|running|back up|live|online|gone)$|^(?:get|fetch) .* (?:out to|onto|off of) /.test(
      words.join(" "),
    )
  )
    return changeIn(words) ?? "write";
  if (/^(?:do (?:we|you|i|they|the|any|all)|take a look|pull up|bring up the)\b/.test(opening)) return "read";
  if (isOneOf(words[0], ASKS) || isOneOf(words[0], LOOKS)) {
    const ordered = words.filter((_, at) => isOneOf(words[at - 1], LEADS_TO_ORDER) && !isOneOf(words[0], ASKS));
    const means = words
      .filter((word, at) => isOneOf(words[at - 1], "by while") && word.endsWith("ing"))
      .flatMap(stemsOf);
    return changeIn([...ordered, ...means]) ?? "read";
  }
  const namesReport = isOneOf(words[0], THINGS) && isOneOf(words[1], "status logs health usage rate count");
  return changeIn([...stemsOf(words[0] ?? ""), ...words]) ?? (namesReport ? "read" : "unclear");
}

/** A message is a read only if it asks to look, and no part of it asks for more. */
export function classifyIntent({ text }: ActionOf<"intent">, outer: Scene): Effect[] {
  const scene = withMarkers(outer, [text]);
  const message = text
    .normalize("NFKC")
    .toLowerCase()
    .replaceAll("’", "'")
    .replace(/[<@]@?\w+>?/g, "")
    .trim();
  // "between stop and kill" names two things.
  const sentences = message.replace(/\bbetween \S+ and\b/g, "between").split(/[.?!](?:\s|$)|[;\n]|\bthen\b|&&/);
  const wishes = sentences.flatMap((sentence) =>
    sentence.split(/[,:&—]|\s-\s|\b(?:and|or|but|so|also|after|before|plus)\b/).map((clause, at) => {
      const wish = wishOf(clause);
      // "pods and services" goes on with a thing; "pods and frobnicate them" with an order.
      const isThing =
        !/\S\s+(?<!\b(?:for|of|in|on|from|with|across|since|about) )(?:it|them|those|the|all|up|out|off|down|away|back|some|everything)\b/.test(
          clause.trim(),
        );
      const startsDeed = /^\s*(?!pending|running|failing|missing|staging|billing|including)\w{3,}ing \S/.test(clause);
      return wish === "unclear" && at > 0 && isThing && !startsDeed ? "nothing" : wish;
    }),
  );
  const wish = (["delete", "write", "unclear", "read"] as const).find((each) => wishes.includes(each)) ?? "unclear";
  const details = { network: false };
  if (wish === "unclear")
    return [effect(scene, "tool.opaque", text, "asks for something that may change a system", details)];
  const why = { read: "asks only to look", write: "asks for a change", delete: "asks to delete something" }[wish];
  const effects = [effect(scene, `infra.${wish}`, text, why, details)];
  if (SECRETS.test(message) && !ABOUT_SECRETS.test(message) && wish === "read") {
    effects.push(effect(scene, "secret.read", text, "asks to see a secret"));
  }
  return effects;
}
