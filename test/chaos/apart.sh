#!/bin/sh
# Runs the full chaos test in network and mount namespaces of its own, so that its hosts and disks end with it.
set -eu
if [ "$(id -u)" != 0 ]; then
  echo "This makes network namespaces and mounts, so run it as root." >&2
  exit 1
fi
# Programs are fetched while there is still a network.
tsx --eval 'import("./test/support/global-setup.ts").then((setup) => setup.default())'
export CHAOS_SIZE=full
exec unshare --net --mount sh -ec 'mkdir -p /run/netns; mount -t tmpfs netns /run/netns; ip link set lo up; exec "$@"' sh "$@"
