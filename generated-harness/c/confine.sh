#!/bin/sh
# Usage: confine.sh DIR COMPILER ARGUMENT... -o OBJECT ...
#
# Compiles code under test, then makes sure that it cannot reach the machine: its imports are
# renamed as DIR/redirects.txt says, and any that DIR/allowed.txt does not match fails the build.
# A line of redirects.txt has a symbol, its new name, and perhaps another for where it is imported.
# One that starts with a dot renames a section.
set -eu
lists=$1
shift
previous=
for argument in "$@"; do
    [ "$previous" = -o ] && object=$argument
    previous=$argument
done

# An object that has not passed every step must not stay behind for the linker.
trap 'rm -f -- "$object" "$object.renames" "$object.weak"' EXIT
trap 'exit 1' HUP INT TERM
"$@"
list_imports() { imports=$("${EVOCOV_NM:-nm}" --undefined-only --portability "$object"); }
list_imports
printf '%s\n' "$imports" |
    awk 'NR == FNR { imported[$1]; next } { print $1, (NF == 3 && $1 in imported ? $3 : $2) }' - "$lists/redirects.txt" >"$object.renames"
sections=$(awk '/^[.]/ { print "--rename-section", $1 "=" $2 }' "$lists/redirects.txt")
# The runner's filter on system calls must be the first thing that runs.
"${EVOCOV_OBJCOPY:-objcopy}" --redefine-syms="$object.renames" --rename-section .preinit_array=.init_array.00001 $sections "$object"
rm -- "$object.renames"
# The loader calls the resolver of an indirect function even sooner.
if "${EVOCOV_NM:-nm}" --portability "$object" | grep -q '^[^ ]* i '; then
    code=$("${EVOCOV_OBJDUMP:-objdump}" --disassemble --no-show-raw-insn "$object")
    if printf '%s\n' "$code" | grep -Eq ':[[:space:]]+(syscall|sysenter|int[[:space:]]+[$](0x80|128))'; then
        echo "$object: error: the code under test has an ifunc and makes system calls in assembly, so it cannot be confined" >&2
        echo "  help: run these tests with 'evocov check'" >&2
        exit 1
    fi
fi
list_imports
status=0
new=$(printf '%s\n' "$imports" | sed 's/ .*//' | LC_ALL=C grep -Evx -e '' -f "$lists/allowed.txt") || status=$?
if [ "$status" = 0 ] && [ "${EVOCOV_LANGUAGE:-}" = CXX ]; then
    # No list could foresee what C++ imports. What is of the project may be absent, and all else is.
    printf '%s\n' "$new" | LC_ALL=C grep -Evx -f "$lists/allowed_cxx.txt" >"$object.weak" || [ $? = 1 ]
    { LC_ALL=C grep -Ex -f "$lists/foreign_cxx.txt" "$object.weak" || [ $? = 1 ]; } | sed 's/.*/& evocov_absent_&/' >"$object.renames"
    if [ -s "$object.weak" ]; then
        "${EVOCOV_OBJCOPY:-objcopy}" --weaken-symbols="$object.weak" "$object"
        "${EVOCOV_OBJCOPY:-objcopy}" --redefine-syms="$object.renames" "$object"
    fi
    rm -- "$object.weak" "$object.renames"
elif [ "$status" = 0 ] && ! printf '%s\n' "$new" | LC_ALL=C grep -Eqvx -e "$(sed -n 's/^absent //p' "$lists/allowed.txt")"; then
    # Only built-in functions call these. They are absent, which costs just the functions that use them.
    for name in $new; do
        "${EVOCOV_OBJCOPY:-objcopy}" --weaken-symbol="$name" "$object"
        "${EVOCOV_OBJCOPY:-objcopy}" --redefine-sym "$name=evocov_absent_$name" "$object"
    done
elif [ "$status" != 1 ]; then
    echo "$object: error: the code under test has imports that these tests do not confine:" $new >&2
    echo "  help: run 'evocov emit' again, which makes stubs for them" >&2
    exit 1
fi
trap - EXIT
