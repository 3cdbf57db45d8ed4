#!/usr/bin/env bash
# Usage: scripts/pgo.sh SCENE...
# Profiles a compile of each scene, and saves the profile that guides the Go
# compiler. It changes the command's speed, and never its output.
set -euo pipefail
(($#)) || { echo "name some large scenes: make pgo INPUTS='a.glb b.glb'" >&2; exit 2; }

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
go test -c -trimpath -o "$scratch/compiler.test" ./compiler
THORCTL_SCENES=$(IFS=:; echo "$*") "$scratch/compiler.test" -test.run '^$' -test.bench Build -test.benchtime 8s -test.cpuprofile "$scratch/profile"
mv "$scratch/profile" cmd/thorctl/default.pgo
