#!/usr/bin/env bash
# Runs each fuzz target whose package or name matches $ONLY, for $TIME.
set -euo pipefail
cd "$(dirname "$0")/.."

git grep -oE '^func Fuzz\w+' -- '*_test.go' | grep -E "${ONLY:-.}" | while IFS=': ' read -r file _ target; do
	echo "== $(dirname "$file") $target"
	# Shrinking each input that finds new code would take most of the time.
	go test -run '^$' -fuzz "^$target\$" -fuzztime "${TIME:-5m}" -fuzzminimizetime 0x "./$(dirname "$file")" </dev/null
done
