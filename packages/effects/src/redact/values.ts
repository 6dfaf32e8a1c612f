// Which values in a secret file or the environment are worth hiding wherever they turn up. Settings stay readable.
import { parseEnv } from "node:util";
import { isSecretVariable } from "../shell/variables.ts";
import { namesSecret } from "./secret-names.ts";
import { findSecrets } from "./spans.ts";

export interface SecretValue {
  name: string;
  value: string;
}

const SHORTEST = 6;
const LONGEST = 8192;
/** Values that everyone knows, and that stand all over a project as plain words. */
const WELL_KNOWN =
  /^(?:postgres(?:ql)?|mysql|mariadb|mongo(?:db)?|redis|rabbitmq|minio(?:admin)?|localhost|(?:root|admin)?pass(?:word|wd)?|secret|default|development|production|staging|enabled|disabled|required|optional|undefined|bearer|123456(?:78)?|x+|\*+|your(?:[-_ ][a-z]+)+|(?:change[-_ ]?(?:me|it|this)|example|sample|dummy|fake|test(?:ing)?|dev|placeholder|todo)(?:[-_ ]?(?:api|jwt|key|secret|token|pass(?:word)?|value|only|here))*|<.*>|\$\{.*\}|\$[A-Z_]+|\{\{.*\}\})$/i;
const PUBLIC_NAME = /public|publishable|(?:^|[_-])(?:sha|commit|revision|version|checksum|digest|fingerprint)$/i;
const PATH = /^(?:~|\.{1,2})?\/[\w.@ -]+(?:\/[\w.@ -]*)*$/;
const PLAIN_WORD = /^[a-z_-]+$/i;
const URL_START = /^[a-z][\w+.:-]*:\/\//i;
/** `name: value`, `"name": "value"`, `name = value` and .netrc's `password value`, several to a line where quoted. */
const PAIR =
  /(?:["']?([\w.-]{1,80})["']?[ \t]*(?:=>|[:=])[ \t]*|\b(password)[ \t]+)(?:"((?:[^"\\\n]|\\.)*)"|'([^'\n]*)'|([^\s"'{[][^\r\n]*))/g;
const KEY_LINE = /^[A-Za-z0-9+/]{20,}={0,2}$/;

/** Letters and digits, mixed as no word, number, host or model's name has them. */
function looksRandom(value: string): boolean {
  const longest = value.split(/[^A-Za-z0-9]/).reduce((a, b) => (b.length > a.length ? b : a));
  const turns = longest.match(/[A-Za-z]\d|\d[A-Za-z]/g)?.length ?? 0;
  return (
    !/\s|\.[a-z]{2,}$/.test(value) && ((value.length >= 16 && turns >= 3) || /^[\da-f]{8}-[\da-f-]{27}$/i.test(value))
  );
}

function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** The lines of a private key. Certificates beside it are public. */
function keyLines(text: string): string[] {
  const blocks = text.split("-----BEGIN ").filter((block) => /^[A-Z\d ]*PRIVATE KEY/.test(block));
  return blocks.flatMap((block) => block.split(/\s+|\\n/).filter((line) => KEY_LINE.test(line)));
}

function valuesOf(name: string, value: string, inSecretFile: boolean): SecretValue[] {
  if (value.length > LONGEST) return [];
  const within = findSecrets(value).map(([start, end]) => value.slice(start, end));
  const isUrl = URL_START.test(value);
  // Of an address, only the credentials go: its host is what a person needs to see.
  const inAddress = isUrl && inSecretFile ? value.split(/[/?&=@:]/).filter(looksRandom) : [];
  // `PASSWORD_HASHER=bcrypt` only speaks of a secret.
  const isNamed = PLAIN_WORD.test(value)
    ? namesSecret(name)
    : isSecretVariable(name) || isSecretVariable(name.toUpperCase());
  const isWhole =
    !isUrl &&
    !PUBLIC_NAME.test(name) &&
    (isNamed || (inSecretFile && !/(?:^|[_-])id$/i.test(name) && looksRandom(value)));
  const parts = value.includes("-----BEGIN ")
    ? keyLines(value)
    : [...(isWhole ? [value] : []), ...within, ...within.map(decoded), ...inAddress];
  return parts
    .filter((part) => part.length >= SHORTEST && !WELL_KNOWN.test(part) && !(PATH.test(part) && !looksRandom(part)))
    .map((part) => ({ name, value: part }));
}

/** A host's or a terminal's session id is no credential, and stands in paths that the agent must be able to use. */
export function secretsInVariables(variables: Record<string, string | undefined>): SecretValue[] {
  return Object.entries(variables).flatMap(([name, value]) =>
    value && !/SESSION_?ID$/i.test(name) ? valuesOf(name, value, false) : [],
  );
}

function unescaped(quoted: string): string {
  try {
    return JSON.parse(`"${quoted}"`);
  } catch {
    return quoted;
  }
}

/** For a file that is known to hold secrets, in whatever format. `fileName` names the values that have no name. */
export function secretsInFile(fileName: string, text: string): SecretValue[] {
  const pairs: [name: string, value: string][] = [];
  if (/(?:^|\.)(?:env|envrc|vars|flaskenv)(?:[._-]|$)/i.test(fileName))
    for (const [name, value = ""] of Object.entries(parseEnv(text)))
      pairs.push([name.replace(/^export\s+/, ""), value]);
  for (const [, name, keyword, doubly, singly, bare = ""] of text.matchAll(PAIR)) {
    const value = doubly === undefined ? (singly ?? bare.replace(/\s+#.*|[,;]?\s*$/, "")) : unescaped(doubly);
    pairs.push([name ?? keyword ?? fileName, keyword ? (value.split(/\s/)[0] ?? "") : value]);
  }
  const lines = text
    .split(/\r?\n/)
    .map((line) => line.trim())
    .filter(Boolean);
  const isOneValue = lines.length === 1 && /^[^\s=:{[#]+={0,2}$/.test(lines[0] ?? "");
  const bare = text.includes("-----BEGIN ")
    ? keyLines(text)
    : lines.filter((line) => isOneValue || (/^[\w+/.-]+={0,2}$/.test(line) && looksRandom(line)));
  const inPgpass = fileName === ".pgpass" ? lines.map((line) => line.split(":").slice(4).join(":")) : [];
  const named = pairs.flatMap(([name, value]) => valuesOf(name, value, true));
  const unnamed = [
    ...[...bare, ...inPgpass].flatMap((value) => valuesOf("secret", value, true)),
    // A line's secret may end at its first space, and that word alone is none.
    ...lines
      .flatMap((line) => valuesOf("", line, false))
      .filter(({ value }) => !named.some((whole) => whole.value.includes(value))),
  ];
  // A plain word that is also the user's or the database's name is in the open already.
  const open = new Set(
    pairs.filter(([name]) => /(?:user(?:name)?|db|database|name|host)$/i.test(name)).map(([, value]) => value),
  );
  const all = [...named, ...unnamed.map(({ value }) => ({ name: fileName, value }))];
  return all.filter(({ value }) => !(PLAIN_WORD.test(value) && open.has(value)));
}

const SIGN_IN = /\bhttps?:\/\/([^\s/:@"]*)(?::([^\s/"]*))?@/gi;
const EXTRA_HEADER = /^[ \t]*extraheader[ \t]*=[ \t"]*[\w-]*(?:auth|token|key)[\w-]*:[ \t]*(?:\w+ )?([^\s"]+)/gim;

/** The credentials in a git config's addresses and headers. The rest of it, such as a branch's name, is no secret. */
export function secretsInGitConfig(text: string): SecretValue[] {
  // A token may stand in the user's place, with no password or a fixed word for one.
  const inAddresses = [...text.matchAll(SIGN_IN)].flatMap(([, user = "", password = ""]) => [
    ...(looksRandom(user) ? [user] : []),
    ...(password === "x-oauth-basic" ? [] : [password]),
  ]);
  const inHeaders = [...text.matchAll(EXTRA_HEADER)].map(([, value = ""]) => value);
  return [...new Set([...inAddresses, ...inAddresses.map(decoded), ...inHeaders])]
    .filter((value) => value.length >= SHORTEST && value.length <= LONGEST && !WELL_KNOWN.test(value))
    .map((value) => ({ name: "git", value }));
}
