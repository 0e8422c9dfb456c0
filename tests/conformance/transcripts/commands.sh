# Helpers for transcripts that print what commands say. They build on lib.sh.

me=$(id -un)
tidy() { hide_times | sed -E "s,$PWD,DIR,g; s/\b$me\b/ME/g; s/ by [0-9]+/ by UID/"; }
each() { local line; while IFS= read -r line; do echo "\$ $line"; (eval "$line" </dev/null || echo "exit $?") 2>&1 | tidy; done; }
held_job() { sbatch -Q -H -o /dev/null "$@" --wrap true; }
run() { echo "\$ $*"; "$@" 2>&1; }
