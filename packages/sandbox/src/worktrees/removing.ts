import { quote } from "shlex";

/**
 * Shell that lets `git worktree remove` succeed. A worktree is a mount in the sandbox, so git empties it and forgets it,
 * and then fails on the folder itself, which goes when the changes are applied. Any other failure stands.
 */
export function removalSetup(worktrees: string[]): string {
  if (worktrees.length === 0) return "";
  return `git() {
  if [[ " $* " != *" worktree remove "* ]]; then command git "$@"; return; fi
  local said tree code=0
  { said=$(LC_ALL=C command git "$@" 2>&1 >&3 3>&-) || code=$?; } 3>&1
  for tree in ${worktrees.map(quote).join(" ")}; do
    [[ $said == "error: failed to delete '$tree': "*" busy" && -z $(ls -A "$tree") ]] && return 0
  done
  [[ -z $said ]] || printf '%s\\n' "$said" >&2
  return $code
}
`;
}
