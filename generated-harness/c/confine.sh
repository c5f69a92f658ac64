#!/bin/sh
# Usage: confine.sh DIR COMPILER ARGUMENT... -o OBJECT ...
#
# Compiles code under test, then makes sure that it cannot reach the machine: its imports are
# renamed as DIR/redirects.txt says, and any that DIR/allowed.txt does not match fails the build.
set -eu
lists=$1
shift
previous=
for argument in "$@"; do
    [ "$previous" = -o ] && object=$argument
    previous=$argument
done

# An object that has not passed every step must not stay behind for the linker.
trap 'rm -f -- "$object"' EXIT
trap 'exit 1' HUP INT TERM
"$@"
"${EVOCOV_OBJCOPY:-objcopy}" --redefine-syms="$lists/redirects.txt" "$object"
imports=$("${EVOCOV_NM:-nm}" --undefined-only --portability "$object")
status=0
new=$(printf '%s\n' "$imports" | sed 's/ .*//' | LC_ALL=C grep -Evx -e '' -f "$lists/allowed.txt") || status=$?
if [ "$status" != 1 ]; then
    echo "$object: error: the code under test has imports that these tests do not confine:" $new >&2
    echo "  help: run 'evocov emit' again, which makes stubs for them" >&2
    exit 1
fi
trap - EXIT
