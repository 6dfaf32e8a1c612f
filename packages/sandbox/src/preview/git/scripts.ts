// Shell that runs git in the action's sandbox. `git` is the program with the options that come before a subcommand.
import { wordsOf } from "../lone-command.ts";
import { SHARED } from "../system.ts";
import type { RefChange } from "./refs.ts";

export const NO_HOOKS = "-c core.hooksPath=/dev/null";
const MOST_COMMITS = 50;
const FETCH = "fetch --quiet --no-tags --no-recurse-submodules --no-write-fetch-head";

/** Prints the repository's folder, the remote's name and its addresses. */
export function remoteScript(git: string, named: string | undefined): string {
  const usual = `$(${git} config "branch.$branch.pushRemote" || ${git} config remote.pushDefault || ${git} config "branch.$branch.remote" || echo origin)`;
  return `${git} rev-parse --show-toplevel || exit
    branch=$(${git} branch --show-current); remote=${named ? wordsOf([named]) : usual}
    printf '%s\\n' "$remote"
    ${git} remote get-url --push --all -- "$remote" 2>/dev/null || ${git} ls-remote --get-url -- "$remote"`;
}

/**
 * Leaves a line in `refs` for each ref, the commits that it gains and loses in files of their own, and the lost ones in
 * a bundle. A branch that comes or goes is compared with the remote's other refs.
 */
export function lookScript(plain: string, args: string[], address: string): string {
  const [git, url] = [`${plain} ${NO_HOOKS}`, wordsOf([address])];
  return `export LC_ALL=C; out=${SHARED}
    ${git} ls-remote --refs -- ${url} >$out/tips || exit
    ${git} push --dry-run --porcelain --no-verify --recurse-submodules=no ${wordsOf(args)} >$out/dry-run || { grep '^!' $out/dry-run >&2; exit 1; }
    : >$out/refs; n=0
    while IFS= read -r line; do
      case $line in ?$'\\t'*) ;; *) continue;; esac
      spec=\${line:2}; spec=\${spec%%$'\\t'*}; source=\${spec%:*}; ref=\${spec##*:}; n=$((n + 1)); new=
      old=$(awk -v ref="$ref" '$2 == ref { print $1 }' $out/tips)
      [ -z "$source" ] || new=$(${git} rev-parse --verify "$source") || exit
      printf '%s\\t' $n "$ref" "$source" "$old" "$new" >>$out/refs; echo >>$out/refs
      [ "$old" != "$new" ] || continue
      [ -z "$old" ] || ${git} cat-file -e $old 2>/dev/null || ${git} ${FETCH} -- ${url} "$ref" || exit
      others() { awk -v ref="$ref" '$2 != ref { print $1 }' $out/tips | ${git} cat-file --batch-check | awk '$2 != "missing" { print "^" $1 }'; }
      only() { echo $1; if [ -n "$2" ]; then echo ^$2; else others; fi; }
      list() {
        [ -n "$1" ] || return 0
        only "$1" "$2" | ${git} rev-list --count --stdin &&
          only "$1" "$2" | ${git} log --stdin --no-show-signature -n ${MOST_COMMITS} --format='%h %s (%an)'
      }
      list "$new" "$old" >$out/gained-$n && list "$old" "$new" >$out/lost-$n || exit
      if [ -n "$old" ] && { [ "$(head -n 1 $out/lost-$n)" != 0 ] || [ "$(${git} cat-file -t $old)" = tag ]; }; then
        ${git} update-ref refs/holdpoint/lost $old || exit
        only refs/holdpoint/lost "$new" | ${git} bundle create --quiet $out/bundle-$n --stdin || exit
      fi
    done <$out/dry-run`;
}

/** Makes sure that the repository holds each tip that is to be put back. */
export function restoreScript(git: string, address: string, refs: RefChange[]): string {
  const tips = refs.flatMap(({ after }) => after ?? []).join(" ");
  const hasAll = `(for tip in ${tips}; do ${git} cat-file -e $tip 2>/dev/null || exit; done)`;
  const unbundle = `for bundle in ${SHARED}/bundle-*; do ${git} bundle unbundle $bundle >/dev/null 2>&1; done`;
  const everything = `${git} ls-remote --refs -- ${wordsOf([address])} | cut -f 2 | ${git} ${FETCH} --stdin -- ${wordsOf([address])}`;
  return `${hasAll} || ${unbundle}; ${hasAll} || { ${everything}; ${unbundle}; }`;
}
