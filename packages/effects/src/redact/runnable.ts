/** What keeps the redactor from hiding text that a shell, an interpreter or a database would run. */

const PROGRAMS = new Set(
  `rm rmdir mv cp dd ln tee cat sed awk find xargs shred unlink truncate chmod chown chgrp mkfs wipefs fdisk mount umount
  kill killall pkill reboot halt poweroff shutdown init systemctl service crontab iptables sudo doas su env eval exec source
  sh bash zsh dash ksh fish python python2 python3 node deno bun ruby perl php make npm npx pnpm yarn pip git gh curl wget
  nc ssh scp rsync tar docker podman kubectl helm terraform tofu pulumi aws gcloud az psql dropdb holdpoint
  drop delete update insert alter grant`.split(/\s+/),
);

/** A program, an option, a path or a variable: a reader needs to see each, and none is a secret itself. */
export function mayRun(word: string): boolean {
  return (
    PROGRAMS.has(word.toLowerCase()) ||
    /^(?:--?[A-Za-z][a-z-]*$|\.{1,2}(?:\/|$)|~(?:\/|$)|\*$|\$[A-Za-z_]\w*$|\/[a-z\d_.*/-]*$)/.test(word) ||
    /^\/(?:bin|sbin|usr|etc|home|root|var|tmp|opt|srv|dev|Users)\//.test(word)
  );
}

const EVALUATOR =
  /\b(?:eval|exec|source|ssh|watch|su|xargs|parallel|trap|alias|system|(?:ba|z|da|k)?sh|python[\d.]{0,4}|node|perl|ruby)(?![\w./:=-])|\s-[ce]\s{1,8}["']/;

/** Whether something in the text may run a string as code, so that quotes protect nothing. */
export function evaluatesText(text: string): boolean {
  return EVALUATOR.test(text);
}

const VARIABLE_RUN =
  /(?:^|[;&|(\n`]|\b(?:then|do|else|sudo|env|exec|command|nohup|time|source)\s|(?:sh|python3?|node|perl|ruby)\s{1,8}-\w{1,4}\s)[ \t]{0,8}["']?\$\{?(\w+)/g;
const RUNS_INPUT = /\beval\b|\|\s{0,8}(?:sudo\s{1,8})?(?:(?:ba|z|da|k)?sh|python3?|node|perl|ruby)\b|sh\s{1,8}<[<(]/;

/** The variables whose value may end up as a command. */
export function variablesRun(text: string): Set<string> {
  const uses = text.matchAll(RUNS_INPUT.test(text) ? /\$\{?(\w+)/g : VARIABLE_RUN);
  return new Set(Array.from(uses, (use) => use[1] ?? ""));
}

/** Marks the characters that are certainly inside quotes. It stops where quoting can no longer be followed. */
export function quotedPositions(text: string): Uint8Array {
  const quoted = new Uint8Array(text.length);
  let quote = "";
  for (let at = 0; at < text.length; at++) {
    const character = text.charAt(at);
    const next = text.charAt(at + 1);
    if (quote !== "'" && (character === "`" || (character === "$" && /[('{]/.test(next)))) break;
    if (!quote && (character === "#" || (character === "<" && next === "<"))) break;
    if (quote !== "'" && character === "\\") at++;
    else if (character === quote) quote = "";
    else if (quote) quoted[at] = 1;
    else if (character === "'" || character === '"') quote = character;
  }
  return quoted;
}
