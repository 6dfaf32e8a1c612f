import { isOneOf } from "../text.ts";
import { changeOf } from "../verbs.ts";
import {
  ALSO_CHANGES,
  ALSO_DELETES,
  ASKS,
  ASKS_WHETHER,
  FETCHES,
  FILLERS,
  KINDS,
  LOOKS,
  OPENS_THING,
  PREPOSITIONS,
  REPORTS,
  REQUESTS,
  THINGS,
} from "./words.ts";

/** "nothing" is a greeting, a statement of fact, or the rest of a list. */
export type Wish = "read" | "write" | "delete" | "unclear" | "nothing";
type Words = readonly string[];

/** Orders that open like a question or like a request to look. */
const DISGUISED_ORDER =
  /^(?:why (?:not|don't|haven't you)|(?:how|what) about|what if (?:you|we just)|is it (?:possible|ok|okay|alright|time)|is there (?:a|any|some) (?:way|chance)|any (?:chance|way|objections?)|do (?!(?:we|you|i|they|any|all)\b|the \S+ (?:\S+ )?(?:have|look|match|still)\b)|(?:when|where) (?!(?:is|are|was|were|do|does|did|will|would|can|could|should|has|have|in|exactly)\b)|what (?:(?:i|we|i'd|we'd) (?:\w+ )?(?:need|want|like)|(?:would|will) .* is |needs .* is )|what's needed is|have (?!(?:we|you|i|they|there|any\w*|a (?:quick )?look)\b|.* been\b)|find (?:a way|\w+ a|some|more|another)\b|check (?:in|off|out|that .* gets? \w+ed)\b|look after)/;
/** The agent as the one who acts: "see if you can", "tell me when you have". */
const AGENT_ACTS =
  /\byou(?:'ve|'re|'d|'ll)?\b(?! (?:know|see|think|tell|show|find|found|notice|mean|spot|seeing|aware|have (?:a|the) (?:list|logs?))\b)/;
const OBLIGES =
  /\b(?:should|must|needs?|ought|has to|have to|can(?!')|could|may|better|time to|wants?|going to|yours|due)\b/;
/** What turns "get the api" into a change: a state to reach, or more of something. */
const CAUSES =
  /\b(?:to|into|onto|off|out|up|down|back|rid|more|new|another|fresh|extra|\w+er than|bigger|larger|smaller|live|online|gone|ready|healthy|green|access|admin|root|sudo|permissions?|rights)\b|(?:ed|ing)$/;
const STATES =
  /\b(?:is|are|was|were|isn't|aren't|can't|cannot|won't|doesn't|it's|they're|we're|there's|has|looks?|seems?|keeps?|feels?|got|getting|seeing|went|says?|said|reports?|\w{3,}ed)\b/;

const isPlural = (word = ""): boolean => /[^su]s$/.test(word);
const isThing = (word = ""): boolean =>
  isOneOf(word, REPORTS) || isOneOf(word, THINGS) || isPlural(word) || /\d|\w[_./]\w/.test(word);

function changeIn(words: Words): Wish | undefined {
  if (words.some((word) => changeOf(word) === "delete" || isOneOf(word, ALSO_DELETES))) return "delete";
  return words.some((word) => changeOf(word) || isOneOf(word, ALSO_CHANGES)) ? "write" : undefined;
}

/** `purging`, `dropped` and `restarting` as the verbs that they may come from. */
function stemsOf(word = ""): string[] {
  const stem = word.replace(/(?:ing|ed)$/, "");
  return stem === word ? [word] : [stem, `${stem}e`, stem.slice(0, -1)];
}

/** The words that name a thing, up to the first preposition. */
function headOf(words: Words): Words {
  const end = words.findIndex((word) => isOneOf(word, PREPOSITIONS) || isOneOf(word, ASKS));
  return end < 0 ? words : words.slice(0, end);
}

/** "the logs for web" and "all pods in staging" can only be fetched. "the canary to 100%" is a state to reach. */
function namesReport(object: Words, orThings: boolean): boolean {
  const head = headOf(object);
  if (head.length === 0) return isOneOf(object[0], ASKS);
  if (/\b(?:to|into|onto|off|out|up|down|back)\b/.test(object.join(" "))) return false;
  if (head.includes("top") || head.join(" ") === "health check") return true;
  if (isOneOf(head.at(-1), REPORTS) || head.at(-1) === "version")
    return !/\b(?:new|latest) version/.test(head.join(" "));
  const listed = isPlural(head.at(-1)) || (head.length === 2 && isOneOf(head[0], KINDS) && !changeIn(head.slice(1)));
  return orThings && listed && !/^\d|^(?:an?|two|three|some)$/.test(head[0] ?? "") && !CAUSES.test(object.join(" "));
}

function asksToLook(words: Words): boolean {
  const [verb, next] = words;
  const text = words.join(" ");
  if (
    isOneOf(verb, LOOKS) ||
    /^(?:take|have) a (?:quick )?look|^(?:pull up|bring up the \S+ (?:logs|dashboard))/.test(text)
  )
    return true;
  if (isOneOf(verb, FETCHES)) {
    const forAsker = isOneOf(next, "me us");
    if (!forAsker && !isOneOf(verb, "get fetch grab pull")) return false;
    return namesReport(words.slice(forAsker ? 2 : 1), !forAsker && verb !== "pull");
  }
  return /^(?:(?:tell|walk|talk) (?:me|us)\b|(?:remind|let) (?:me|us) (?:know|wh|how|if)|see (?!to\b|that\b|about\b)|(?:figure|work) out (?:wh|how|if)|dig into|break down|report (?:on|wh|how)|(?:confirm|verify) (?:that|whether|if|wh|.* (?:is|are|was|were|has|have) )|verify .*\b(?:backups?|checksums?|certs?|signatures?|dns|config|health)$|be (?:worried|concerned)|top (?:\d|five|ten|three|pods|nodes))/.test(
    text,
  );
}

/** An order tucked into a request to look: "by restarting it", "show pods kill the bad one". */
function tuckedOrder(words: Words): Wish | undefined {
  const asksAt = words.findIndex((word) => isOneOf(word, ASKS) || isOneOf(word, "whether if that"));
  const orders = words.flatMap((word, at) => {
    const before = words[at - 1];
    if (isOneOf(before, "by while via") && word.endsWith("ing")) return stemsOf(word);
    if (at === 0 || (asksAt >= 0 && asksAt < at) || isOneOf(words[0], ASKS_WHETHER)) return [];
    if (isOneOf(before, "please should must can could just now go")) return [word];
    const takesObject = isOneOf(words[at + 1], "the it them all any everything those");
    return takesObject && !isOneOf(before, OPENS_THING) ? [word] : [];
  });
  return changeIn(orders);
}

/** A verbless clause that only names something: a report on its own, or the next item of a list. */
function namesOnly(words: Words, continues: boolean): boolean {
  const [first = "", second] = words;
  if (OBLIGES.test(words.join(" "))) return false;
  if (!continues)
    return (isThing(first) || isOneOf(first, OPENS_THING)) && !changeOf(first) && namesReport(words, false);
  if (/\b(?:gone|off|down|up|away|back|to \d+)$/.test(words.join(" "))) return false;
  if (isOneOf(first, OPENS_THING) || isOneOf(first, PREPOSITIONS)) return !tuckedOrder(words);
  // Many things are also verbs, which an object gives away: "index them", "queue a rebuild".
  return isThing(first) && !changeIn([first]) && !isOneOf(second, `it them a an the all any everything up out`);
}

/** "doubling workers", but not "staging is down". */
function startsDeed([first = "", second]: Words): boolean {
  return (
    first.endsWith("ing") &&
    !isOneOf(first, "getting seeing something nothing everything") &&
    !STATES.test(second ?? "")
  );
}

/** "checkout is slow" gives the reason for a question, and asks for nothing. */
function onlyStates(words: Words, text: string): boolean {
  const unexplained = words.filter((_, at) => !isOneOf(words[at - 1], "the last latest this our my"));
  return (
    STATES.test(text) &&
    !startsDeed(words) &&
    !OBLIGES.test(text) &&
    !changeIn(unexplained) &&
    !isOneOf(words[1], "the it them all a")
  );
}

/** `afterName` says that the clause before ended in a name, as "the logs of web" does before "and checkout". */
export function wishOf(all: Words, continues: boolean, afterName: boolean): Wish {
  const start = all.findIndex((word) => !isOneOf(word, FILLERS) && !isOneOf(word, REQUESTS));
  if (start < 0) return "nothing";
  const requested = all.slice(0, start).some((word) => isOneOf(word, REQUESTS));
  const words = all.slice(isOneOf(all[start], "kubectl docker helm git") ? start + 1 : start);
  const text = words.join(" ");
  const change = (): Wish | undefined => changeIn([...stemsOf(words[0]), ...words, ...stemsOf(words.at(-1))]);
  const predicts = start === 1 && isOneOf(all[0], "would will") && /^(?:\w+ing|the|this|that)$/.test(words[0] ?? "");
  const asks = predicts || isOneOf(words[0], ASKS) || (!requested && isOneOf(words[0], ASKS_WHETHER));
  if (asks || asksToLook(words)) {
    const decrees = /^any\w* .*\b(?:should|must|can|needs? to) (?:be|go)\b/.test(text);
    const disguised = DISGUISED_ORDER.test(text);
    return disguised || decrees || AGENT_ACTS.test(text) ? (change() ?? "write") : (tuckedOrder(words) ?? "read");
  }
  if (namesOnly(words, false)) return "read";
  if (!requested) {
    const isName = continues && afterName && words.length === 1 && !change();
    if (isName || (continues && namesOnly(words, true)) || onlyStates(words, all.join(" "))) return "nothing";
  }
  return change() ?? "unclear";
}
