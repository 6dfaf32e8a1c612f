#!/bin/sh
# Claude Code's CLAUDE_CODE_SHELL_PREFIX. It is given every line that the host runs, those of hooks and MCP servers too.
# Only the Bash tool's end by noting their folder, and only they go to Holdpoint.
case $1 in
*'pwd -P >|'*)
  [ -z "$HOLDPOINT_NEXT_PREFIX" ] && eval "exec $HOLDPOINT_SHELL \"\$1\""
  set -- "$HOLDPOINT_SHELL '$(printf %s "$1" | sed "s/'/'\\\\''/g")'"
  ;;
esac
[ -z "$HOLDPOINT_NEXT_PREFIX" ] && exec /bin/sh -c "$1"
# The prefix that was there before. As the host does, this takes all from the last " -" for its options.
program=${HOLDPOINT_NEXT_PREFIX% -*}
eval "exec \"\$program\" ${HOLDPOINT_NEXT_PREFIX#"$program"} \"\$1\""
