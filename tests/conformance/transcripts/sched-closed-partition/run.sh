#!/bin/bash
# cluster: lab-reports
# A job whose nodes are kept for a higher partition closes its own, and those behind it wait for Priority.
. "$LIB"
. "${LIB%/*}/jobs.sh"
running_job -N2 --exclusive
idle_job -J ahead -N2 >/dev/null
for name in first second third; do idle_job -J $name -p scavenge >/dev/null; done
settle
squeue -h -t PD -S i -o '%j %r'
