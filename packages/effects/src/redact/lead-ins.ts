const REDIS = String.raw`\b(?:redis|valkey)-cli`;
const REDIS_OPTION = String.raw`(?:-[ahnpsu]|--(?:user|cacert|cert|key|sni)) {1,8}[^\s;|&]{1,200}|-[cex2346]|--(?:tls|insecure|raw|csv|json|verbose|askpass|(?:no|quoted)-[\w-]{3,12})`;
/** Redis reads commands in any case. In lower case `auth` is also a likely key, so it counts only as the command. */
const REDIS_AUTH = String.raw`${REDIS}(?: {1,8}(?:${REDIS_OPTION})){0,12} {1,8}(?:hello \d )?auth[ \t]`;
/** Not straight after an option, whose value the word may be: what follows would then be the command. */
const REDIS_ARGUMENT = String.raw`${REDIS}\s(?:[^\n;|&]{0,200}?\s)?(?<!\s-[\w-]{1,40}\s{1,200})`;

/** Each pattern ends where a secret starts. Its hint is a word of it, which spares compiling it for most texts. */
export const LEAD_INS: [hint: string, pattern: RegExp][] = [
  ["bearer", /\bBearer[ \t]+(?=[\w.~+/=-]{16}|[\w.~+/=-]{0,16}\d)/g],
  // In lower case it is also a word of prose.
  ["bearer", /\bbearer[ \t]+(?=[\w.~+/=-]{16})(?=[\w.~+/=-]{0,64}\d)/gi],
  [
    "password|identified",
    /\b(?:PASSWORD|IDENTIFIED(?:\s{1,8}WITH\s{1,8}\w{1,40})?\s{1,8}(?:BY|AS))[\s(]{1,8}(?=\\?["'])/gi,
  ],
  ["-u|--auth", /\s(?:-u|-U|--user|--proxy-user|--auth)[ =]?["']?[\w.@+-]{0,128}:(?!\d{1,5}\s|\/\/)/g],
  ["mysql|mariadb", /\b(?:mysql\w{0,8}|mariadb[\w-]{0,8})\s[^\n;|&]{0,200}?(?<=\s)-p/g],
  ["sshpass|login|mongo", /\b(?:sshpass|login|mongo\w{0,8})\s(?:[^\n;|&]{0,200}?\s)?-p[ \t]?/g],
  ["-cli", new RegExp(String.raw`${REDIS}\s(?:[^\n;|&]{0,200}?\s)?-a[ \t]`, "g")],
  ["-cli", new RegExp(String.raw`${REDIS_ARGUMENT}AUTH[ \t]`, "g")],
  ["-cli", new RegExp(String.raw`${REDIS_ARGUMENT}(?:requirepass|masterauth)[ \t]`, "gi")],
  ["-cli", new RegExp(REDIS_AUTH, "gi")],
  // Given two words, the first is a user's name.
  ["-cli", new RegExp(String.raw`${REDIS_AUTH}[\w.@-]{1,128}[ \t](?!\d?[<>#])`, "gi")],
  ["sqlcmd", /\bsqlcmd\s(?:[^\n;|&]{0,200}?\s)?-P[ \t]?/g],
  ["aws_se|_authtoken", /\b(?:aws_secret_access_key|aws_session_token|_authToken)[ \t]+(?!=)/g],
  ["login", /\blogin\s{1,8}[\w.@-]{1,128}\s{1,8}password[ \t]+/g],
  ["key=", /[?&]key=(?=[\w-]{16})/g],
];

export const ANY_HINT = new RegExp(LEAD_INS.map(([hint]) => hint).join("|"), "i");

/** The patterns that may match in a text. */
export function leadInsFor(text: string): RegExp[] {
  if (!ANY_HINT.test(text)) return [];
  const lower = text.toLowerCase();
  return LEAD_INS.filter(([hint]) => hint.split("|").some((word) => lower.includes(word))).map(
    ([, pattern]) => pattern,
  );
}
