#!/bin/sh
# Usage: recorder.sh COMPILER ARGUMENT...
#
# Runs the compiler, and leaves a note in the build script's OUT_DIR if the call makes an object.
set -eu
# A compiler that is itself a wrapper must not find ours again.
PATH=${EVOCOV_PATH:-$PATH}
for argument in "$@"; do
    if [ "$argument" = -c ] && [ -n "${OUT_DIR:-}" ] && [ -n "${EVOCOV_CAPTURE:-}" ]; then
        folder=$OUT_DIR/evocov-calls/$EVOCOV_CAPTURE
        mkdir -p "$folder"
        printf '%s\0' "$(pwd -P)" "$@" >"$(mktemp "$folder/XXXXXXXX")"
        break
    fi
done
exec "$@"
