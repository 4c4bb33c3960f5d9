#!/bin/sh
# isolate.sh HOSTS PYTHON [pytest options]: run these tests with no network but loopback, and an empty environment.
# They also get a process namespace, so that nothing that a host leaves running outlives them.
set -eu
if [ ! -d "$1/node_modules" ]; then
    echo "Set HOSTS to the folder where npm installed the hosts. See docs/architecture.md." >&2
    exit 2
fi
hosts=$(cd "$1" && pwd)
python=$2
shift 2
exec unshare --net --pid --fork --kill-child --mount-proc \
    env -i HOSTS="$hosts" PATH="$(dirname "$(command -v node)"):/usr/sbin:/usr/bin:/sbin:/bin" LANG=C.UTF-8 \
    sh -ec 'ip link set lo up; "$@"; exit' sh "$python" -m pytest "$(dirname "$0")" "$@"
