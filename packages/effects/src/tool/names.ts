import { isOneOf } from "../text.ts";

export type Verb = "read" | "write" | "delete";

const VERBS: [Verb, string][] = [
  [
    "delete",
    "delete del remove rm rmdir destroy drop purge truncate wipe erase terminate kill prune flush flushall flushdb clear reset revoke uninstall unlink trash discard evict cleanup teardown deprovision forget expire",
  ],
  [
    "write",
    `create add insert update upsert put patch post set write edit modify replace append rename move copy upload send reply
    forward publish push merge commit apply deploy redeploy install upgrade rollback restart reboot start stop pause resume scale
    enable disable activate deactivate suspend assign unassign invite grant approve reject close reopen cancel archive restore
    transfer pay charge refund buy submit trigger dispatch rerun retry schedule sync import migrate fork mark resolve dismiss
    manage save store rotate generate provision configure register attach detach lock unlock block ban share notify drain cordon
    click type fill press select drag transition link promote rebase revert confirm finalize toggle increment acknowledge
    run exec execute invoke call eval evaluate checkout change make issue book order place void mute silence hset lpush rpush lpop rpop`,
  ],
  [
    "read",
    `get list ls read search find query describe show view fetch lookup look inspect count check status info stat stats log logs
    diff history tree preview explain analyze analyse summarize summarise compare validate retrieve browse grep glob whoami ping
    health top watch tail head scan snapshot screenshot think thinking sequentialthinking calculate convert estimate details
    metadata schema docs documentation help wait exists hget hgetall lrange smembers aggregate recommend ask`,
  ],
];

/** After a reading verb, these are things and not orders: `get_commit`, `list_workflow_run_jobs`. */
const JOINS_VERBS = "and or then";
/** Before a reading verb too: `issue_read`, `merge_request_diff`. */
const ALSO_NOUNS = "issue order commit link book";

export function wordsOfName(name: string): string[] {
  return name
    .slice(0, 200)
    .replace(/([a-z\d])([A-Z])/g, "$1 $2")
    .toLowerCase()
    .replace(/check[^a-z](out|in)(?![a-z])/, "checkout")
    .split(/[^a-z\d]+/)
    .filter(Boolean);
}

const verbOf = (word: string | undefined): Verb | undefined => VERBS.find(([, words]) => isOneOf(word, words))?.[0];

/** What a name promises. Its first verb decides, unless another is joined to it, as in `get_or_create`. */
export function verbOfName(words: string[]): Verb | undefined {
  const verbs = words.map((word, at) => {
    const isNoun = isOneOf(word, ALSO_NOUNS) && isOneOf(words.at(-1), "read get list search") && at < words.length - 1;
    return isNoun ? undefined : verbOf(word);
  });
  const first = verbs.findIndex(Boolean);
  if (verbs[first] !== "read") return verbs.includes("delete") ? "delete" : verbs[first];
  if (words.some((word, at) => isOneOf(word, JOINS_VERBS) && verbs[at + 1] !== "read")) {
    return verbs.includes("delete") ? "delete" : "write";
  }
  // `status_update` and `log_delete` start with a thing, not with an order.
  const isOrder = isOneOf(words[first], "get list read search describe show view fetch count retrieve lookup explain");
  if (verbs.at(-1) === "delete") return "delete";
  if (isOrder) return "read";
  if (verbs.includes("delete")) return "delete";
  return verbs.includes("write") || (words[first] === "log" && first === 0 && words.length > 1) ? "write" : "read";
}

/** Whether a tool of this name hands out secret values, rather than their names. */
export function revealsSecrets(words: string[]): boolean {
  const name = ` ${words.join(" ")} `;
  if (/ (?:scanning|metadata|usage|count|policy|price|balance) /.test(name)) return false;
  if (/ (?:list|describe|search) /.test(name))
    return / (?:env|environment variables|api keys|credentials|passwords) /.test(name);
  return / (?:secrets?|passwords?|credentials?|tokens?|(?:api|private|access|service|role) keys?|env|environment variables?|config vars|connection (?:string|uri)|kubeconfig) /.test(
    name,
  );
}
