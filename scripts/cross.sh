#!/bin/sh
# Usage: [SOURCE=FILE] [RECIPE=FILE] cross.sh [FLAG...]
# The body of `make cross`: see docs/determinism.md. The flags shape the user's world.
set -eu
out=$PWD/build/cross
mkdir -p "$out"
export CGO_ENABLED=0

# build NAME GOARCH GOAMD64 [FLAG]
build() {
	echo "building $1"
	GOARCH=$2 GOAMD64=$3 go build -trimpath -tags nodynamic ${4:+"$4"} -o "$out/$1" ./cmd/thorctl
}

# emulator_for NAME prints nothing if this machine can run that build itself.
emulator_for() {
	if "$out/$1" version >/dev/null 2>&1; then
		return
	fi
	case $1 in
	arm64) machine=aarch64 ;;
	*) machine=x86_64 ;;
	esac
	command -v "qemu-$machine" || command -v "qemu-$machine-static" || {
		echo "error: running the $1 build needs qemu-$machine; install the package qemu-user" >&2
		exit 1
	}
}

# check NAME JOBS [FLAG...]
check() {
	name=$1 jobs=$2
	shift 2
	emulator=$(emulator_for "$name")
	echo "checking $name with --jobs $jobs${emulator:+ under $emulator}"
	if [ -z "${SOURCE:-}${RECIPE:-}" ]; then
		go test -count=1 ./golden -run TestGolden -thorctl "$out/$name" -emulator "$emulator" -jobs "$jobs"
		return
	fi
	${emulator:+"$emulator"} "$out/$name" verify "$mode" "$out/world.golden" --jobs "$jobs" \
		${RECIPE:+--recipe "$RECIPE"} ${SOURCE:+--source "$SOURCE"} "$@"
	mode=--golden
}

host=$(go env GOHOSTARCH) other=arm64
if [ "$host" = arm64 ]; then
	other=amd64
fi
build "$host" "$host" v1
# These use the profile whatever GOFLAGS says, as `go install` would.
build amd64-v3 amd64 v3 -pgo=auto
build "$other" "$other" v1 -pgo=auto

mode=--write-golden
check "$host" 1 "$@"
check "$host" 7 "$@"
check amd64-v3 2 "$@"
check "$other" 3 "$@"
echo "ok: every build gave the same bytes"
