#!/bin/sh
# Usage: [SOURCE=FILE] [RECIPE=FILE] world.sh THORCTL [FLAG...]
# The body of `make world`.
set -eu
thorctl=$1
shift

if [ -z "${SOURCE:-}${RECIPE:-}" ] && [ -z "$(ls -A "${THORCTL_DIR:-world}" 2>/dev/null)" ]; then
	scratch=$(mktemp -d)
	trap 'rm -rf "$scratch"' EXIT
	SOURCE=$scratch/demo.glb
	"$thorctl" demo -o "$SOURCE" >/dev/null
fi
"$thorctl" compile ${RECIPE:+--recipe "$RECIPE"} ${SOURCE:+--source "$SOURCE"} "$@"
