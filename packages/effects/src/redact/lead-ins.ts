/** Each pattern ends where a secret starts. Its hint is a word of it, which spares compiling it for most texts. */
export const LEAD_INS: [hint: string, pattern: RegExp][] = [
  ["bearer", /\bBearer[ \t]+(?=[\w.~+/=-]{16}|[\w.~+/=-]{0,16}\d)/g],
  [
    "password|identified",
    /\b(?:PASSWORD|IDENTIFIED(?:\s{1,8}WITH\s{1,8}\w{1,40})?\s{1,8}(?:BY|AS))[\s(]{1,8}(?=\\?["'])/gi,
  ],
  ["-u|--auth", /\s(?:-u|-U|--user|--proxy-user|--auth)[ =]?["']?[\w.@+-]{0,128}:(?!\d{1,5}\s|\/\/)/g],
  ["mysql|mariadb", /\b(?:mysql\w{0,8}|mariadb[\w-]{0,8})\s[^\n;|&]{0,200}?(?<=\s)-p/g],
  ["sshpass|login|mongo", /\b(?:sshpass|login|mongo\w{0,8})\s(?:[^\n;|&]{0,200}?\s)?-p[ \t]?/g],
  ["-cli", /\b(?:redis|valkey)-cli\s(?:[^\n;|&]{0,200}?\s)?(?:-a|AUTH|requirepass)[ \t]/g],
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
