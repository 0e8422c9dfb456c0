#!/bin/bash
# cluster: lab-steps
# Where salloc looks for its command, and what it says of one that cannot run.
. "$LIB"
. "${LIB%/*}/jobs.sh"
mkdir bin sub
printf '#!/bin/sh\necho "ran $0"\n' | tee bin/plain here true sub/there noexec >/dev/null
chmod +x here true sub/there
PATH=$PATH:$PWD/bin
allocate() { try salloc -Q "$@" 2>&1 | sed "s,$PWD,DIR,"; }
for program in plain true here ./here sub/there noexec ./noexec "$PWD/noexec" sub ./sub sub/nosuch; do allocate "$program"; done
allocate sh -c 'echo $0'
echo "# with another working directory"
for program in there ./there sub/there; do allocate -D sub "$program"; done
allocate -D sub printenv PWD
allocate -D nosuch true
squeue -h -t running
