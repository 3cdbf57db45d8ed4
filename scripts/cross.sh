#!/bin/sh
# Usage: [SOURCE=FILE] [RECIPE=FILE] [QUICK=1] cross.sh [FLAG...]
# The body of `make cross`: see docs/determinism.md. The flags shape the user's world.
set -eu
out=$PWD/build/cross
mkdir -p "$out"
export CGO_ENABLED=0

# build NAME GOARCH GOAMD64 [FLAG...]
build() {
	name=$1 arch=$2 level=$3
	shift 3
	echo "building $name"
	GOARCH=$arch GOAMD64=$level go build -trimpath "$@" -o "$out/$name" ./cmd/thorctl
}

# build_as_guard takes its packages from the guard's build, by asking for the same
# listing. Like `go install`, that uses the profile whatever GOFLAGS says.
build_as_guard() {
	build "$@" -pgo=auto "-gcflags=$module/...=-S" 2>/dev/null || build "$@" -pgo=auto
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

module=$(go list -m) host=$(go env GOHOSTARCH) other=arm64
if [ "$host" = arm64 ]; then
	other=amd64
fi
build "$host" "$host" v1
[ -n "${QUICK:-}" ] || build_as_guard amd64-v3 amd64 v3
build_as_guard "$other" "$other" v1

mode=--write-golden
check "$host" 1 "$@"
check "$host" 7 "$@"
[ -n "${QUICK:-}" ] || check amd64-v3 2 "$@"
check "$other" 3 "$@"
if [ -z "${QUICK:-}${SOURCE:-}${RECIPE:-}" ]; then
	echo "checking the kernels of $other against their definitions"
	GOARCH=$other go test -vet=off -pgo=off -exec "$(emulator_for "$other")" -run Kernels ./lod ./meshopt ./internal/mesh/...
fi
echo "ok: every build gave the same bytes"
