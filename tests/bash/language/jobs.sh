(sleep 0.2; exit 3) & slow=$!
(exit 4) & wait $!; echo $?; wait $slow; echo $?
sleep 30 & kill $!; wait $! 2> /dev/null; echo $?
(sleep 0.1; exit 5) & sleep 30 & wait -n; echo $?; jobs -p | wc -l; kill $(jobs -p); wait
trap 'echo caught' USR1; kill -USR1 $$; echo after
sleep 30 & sleeper=$!; (sleep 0.3; kill -USR1 $$) & wait $sleeper; echo $?; kill $sleeper; wait
(trap '' TERM; kill $BASHPID; echo survived)
timeout 0.1 sleep 30; echo $?; timeout 30 true; echo $?
yes | head -2; while echo y; do :; done | head -1
(sleep 0.2; touch flag) & until [[ -e flag ]]; do :; done; echo seen
seq 3 | while read -r n; do echo "got $n"; done; while read -r n; do last=$n; done < <(seq 4); echo $last
exec 3> out; echo three >&3; exec 3>&-; { echo o; echo e >&2; } >> out 2>&1; cat out; echo "$(< out)"
{ echo hidden; echo shown >&2; } 2>&1 > /dev/null | tr a-z A-Z
seq 4 | xargs -n2 echo pair; seq 2 | xargs -I{} -P1 echo 'item {}'
wait; true & true & sleep 0.3; jobs | wc -l; echo "$(jobs -p | wc -l) $(jobs -r | wc -l)"; jobs > /dev/null; jobs | wc -l
