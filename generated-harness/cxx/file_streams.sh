#!/bin/sh
# Usage: file_streams.sh DIR COMPILER FLAG... -o OBJECT
#
# Makes an object of the parts of libstdc++ that work on files, to be confined like code under test.
# Its own calls of the C library then go to the files in memory. Confinement gives each import that
# DIR/allowed_cxx.txt lacks the prefix evocov_absent_, so this object's definitions get that too.
# The library's own copy of these parts is never reached, whether or not this one is linked.
set -eu
lists=$1
shift
for object in "$@"; do :; done
archive=$("$@" -print-file-name=libstdc++.a)
if [ ! -f "$archive" ]; then
    echo "warning: $1 has no libstdc++.a, so no test can use std::fstream or std::filesystem" >&2
    exec "$@" -c -xc /dev/null
fi
parts=$(mktemp -d "$object.XXXXXX")
trap 'rm -rf -- "$parts"' EXIT
(cd "$parts" && "$("$@" -print-prog-name=ar)" x "$archive" basic_file.o fstream-inst.o fs_ops.o fs_dir.o)
"$@" -r -nostdlib -Wl,--force-group-allocation "$parts"/*.o
"$("$@" -print-prog-name=nm)" --defined-only --extern-only --portability "$object" | sed -n 's/^\(_Z[^ ]*\) .*/\1/p' |
    LC_ALL=C grep -Evx -f "$lists/allowed_cxx.txt" | LC_ALL=C grep -Ex -f "$lists/foreign_cxx.txt" |
    sed 's/.*/& evocov_absent_&/' >"$parts/renames"
"$("$@" -print-prog-name=objcopy)" --redefine-syms="$parts/renames" "$object"
