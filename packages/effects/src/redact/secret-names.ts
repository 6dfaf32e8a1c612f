export const SECRET_ENDING =
  /(?:pass(?:word|wd|phrase|code)|secret|token|credentials?|apikey|(?:^|_)(?:pass|pw|auth|authorization|cookie|jwt|pat|creds|sig|signature|seed|session_?id)|_pwd|(?:api|access|secret|private|signing|encryption|master|account|license|app|auth|client|service|role|admin|subscription|deploy|storage)_?key(?:_base|_data)?|secret_(?:string|value|binary))(?:_?\d+)?$/;

/** Every ending above holds one of these. Most texts hold none, and need no closer look. */
export const HINT_OF_SECRET = /pass|secret|token|cred|key|pw|auth|cookie|jwt|pat|sig|seed|session/i;

/** Tokens that page, count or deduplicate, and switches that only speak of a secret. */
const HARMLESS =
  /(?:^|_)(?:next|page|continuation|starting|pagination|max|idempotency|no|ask|show|use|has|is|skip|with|random)_/;

/** Whether a variable, field, header or flag of this name holds a secret. */
export function namesSecret(name: string): boolean {
  if (!HINT_OF_SECRET.test(name)) return false;
  const words = name
    .slice(-80)
    .replace(/([a-z\d])([A-Z])/g, "$1_$2")
    .replace(/[^A-Za-z\d]+/g, "_")
    .toLowerCase();
  return SECRET_ENDING.test(words) && !HARMLESS.test(words) && !/^_?seed$/.test(words);
}
