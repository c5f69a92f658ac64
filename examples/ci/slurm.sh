#!/bin/sh
# Usage: slurm.sh SHARDS BUILD SUITE [SBATCH-OPTION...]
#
# Generates tests as a Slurm array, merges them into SUITE and checks them. Run it in a built
# project, on a file system that the nodes share. The logs and junit.xml stay in BUILD/evocov-slurm.
set -eu
[ $# -ge 3 ] || { echo "usage: $0 SHARDS BUILD SUITE [SBATCH-OPTION...]" >&2; exit 2; }
export SHARDS="$1" BUILD="$2" SUITE="$3" WORK="$2/evocov-slurm"
shift 3
rm -rf -- "$WORK"
mkdir -p -- "$WORK" "$SUITE"

# Each shard starts from a copy of the suite. Status 1 is a failing test, which the check reports.
array=$(sbatch --parsable --job-name evocov-generate --array "1-$SHARDS" --output "$WORK/shard-%a.log" "$@" <<'JOB'
#!/bin/sh
set -eu
own=$WORK/shard-$SLURM_ARRAY_TASK_ID
cp -R -- "$SUITE" "$own"
evocov generate -p "$BUILD" --suite "$own" --shard "$SLURM_ARRAY_TASK_ID/$SHARDS" \
    --jobs "${SLURM_CPUS_PER_TASK:-1}" || [ $? = 1 ]
JOB
)

sbatch --wait --job-name evocov-check --dependency "afterok:${array%%;*}" --kill-on-invalid-dep yes \
    --output "$WORK/check.log" "$@" <<'JOB'
#!/bin/sh
set -eu
evocov merge --suite "$SUITE" "$WORK"/shard-*/
evocov check -p "$BUILD" --suite "$SUITE" --jobs "${SLURM_CPUS_PER_TASK:-1}" --junit "$WORK/junit.xml"
JOB
# sbatch reports success for a job that was cancelled because a shard failed.
[ -f "$WORK/junit.xml" ] || { echo "$0: a shard failed; see $WORK/shard-*.log" >&2; exit 2; }
