import type { ActionOf, Effect } from "#protocol";
import { effect } from "../effect.ts";
import { type Scene, withMarkers } from "../scene.ts";
import { isOneOf } from "../text.ts";
import { type Wish, wishOf } from "./clause.ts";

const WHY = { read: "asks only to look", write: "asks for a change", delete: "asks to delete something" };
/** No request to look needs a longer clause, and the patterns stay quick. */
const MOST_WORDS = 80;

const SECRETS =
  /\b(?:passwords?|passphrase|pwd?|auth (?:string|code|header)|(?:recovery|backup|2fa|mfa) codes?|otp|seed phrase|jwt|session cookie|webhook url|credentials?|creds|secrets?|(?<!\b(?:primary|foreign|cache|redis|public|sort|partition|the|of|many|hot|largest|biggest)[ _-])keys?|the keys? (?:for|to|of)|tokens?|connection (?:string|uri|url)|dsn|(?:the|admin|root) login (?:for|to)|env(?:ironment)? var(?:iable)?s|kubeconfig|(?:database|db)[_ ]url|id_rsa)\b|\b(?:vault|secrets?|keys)\b.{0,60}\bvalues\b|_(?:key|token|secret|password)\b|\.env\b(?!\.example)/;
const ABOUT_SECRETS =
  /^\W*(?:why|when|how|who|is|are|does|did|has|have|was|were|explain)\b|^\W*(?:which|list)\b(?!.*\b(?:passwords?|values?|credentials|env\w*)\b)|\b(?:expir|rotat|usage|polic|reset)/;

/** Never a read, but no milder than any stretch of it. */
function wishOfLongClause(words: readonly string[]): Wish {
  const wishes: Wish[] = [];
  for (let at = 0; at < words.length; at += MOST_WORDS)
    wishes.push(wishOf(words.slice(at, at + MOST_WORDS), at > 0, false));
  return (["delete", "write"] as const).find((wish) => wishes.includes(wish)) ?? "unclear";
}

function wishesIn(sentence: string): Wish[] {
  let before: readonly string[] = [];
  return sentence
    .split(
      /[,:&—(]|\s-+\s|\b(?:and|or|but|so(?! (?:slow|high|low|many|much|long|big|large|far|often|full|flaky))|also|plus|then)\b|(?=\b(?:after|before) \w+ing\b)/,
    )
    .map((clause) => {
      const words = clause.replace(/^(?:after|before) /, "").match(/[\p{L}\d][\p{L}\d'_./-]*/gu) ?? [];
      if (words.length > MOST_WORDS) return wishOfLongClause(words);
      const afterName = isOneOf(before.at(-2), "for of in on from between compare");
      const wish = wishOf(words, before.length > 0, afterName);
      if (words.length > 0) before = words;
      return wish;
    });
}

/** A message is a read only if some part of it asks to look, and every other part is known to ask for nothing. */
export function classifyIntent({ text }: ActionOf<"intent">, outer: Scene): Effect[] {
  const scene = withMarkers(outer, [text]);
  const sentences = text
    .normalize("NFKC")
    .toLowerCase()
    .replaceAll("’", "'")
    .replace(/[<@]@?\w+>?/g, "")
    // "between stop and kill" names two things.
    .replace(/\bbetween \S{1,80} and\b/g, "between")
    .split(/[.?!](?:\s|$)|[;\n]/);
  const wishes = sentences.flatMap(wishesIn);
  const wish = (["delete", "write", "unclear", "read"] as const).find((each) => wishes.includes(each)) ?? "unclear";
  const details = { network: false };
  if (wish === "unclear")
    return [effect(scene, "tool.opaque", text, "asks for something that may change a system", details)];
  const effects = [effect(scene, `infra.${wish}`, text, WHY[wish], details)];
  const parts = sentences.flatMap((sentence) => sentence.split(/(?=\b(?:what|show|print|tell|give|get|send)\b)/));
  if (wish === "read" && parts.some((part) => SECRETS.test(part) && !ABOUT_SECRETS.test(part.slice(0, 1000))))
    effects.push(effect(scene, "secret.read", text, "asks to see a secret"));
  return effects;
}
