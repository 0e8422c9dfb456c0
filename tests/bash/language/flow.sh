for i in 1 2 3 4; do
    case $i in 1) continue ;; 2 | 3) echo mid $i ;;& 3) echo three ;& never) echo fell ;; *) break ;; esac
done
for ((i = 0; i < 3; i++)); do for j in a b; do [[ $j == b ]] && continue 2; echo $i$j; done; done
for ((;;)); do break; done; for none in; do echo never; done
n=0; while ((n < 3)); do n=$((n + 1)); done; until [ $n -le 0 ]; do ((n--)); done; echo $n
if false; then echo a; elif ! true; then echo b; else echo c; fi
true && echo and || echo or; false && echo and || echo or
( (echo inner); x=sub ); echo "x=$x"; { x=group; }; echo $x
f() { local x=local; g; return 3; }; g() { echo $x $FUNCNAME; }; f; echo $? $x
fact() { (($1 <= 1)) && echo 1 || echo $(($1 * $(fact $(($1 - 1))))); }; fact 6
V=temp printenv V; echo "[$V]"; export V=kept; bash -c 'echo $V $0 $1' zero one; env -u V printenv V; echo $?
export -f g; bash -c g
false | true; echo $? ${PIPESTATUS[@]}; set -o pipefail; (exit 4) | true; echo $?; set +o pipefail
(set -e; false || true; if false; then :; fi; ! true; echo alive; false; echo dead); echo $?
(set -e; h() { false; echo in-condition; }; h && echo after; x=$(false; echo on); echo $x; y=$(exit 7); echo dead); echo $?
(set -u; echo $nothing) 2> /dev/null; echo $?
(: ${nothing:?gone}; echo dead) 2> /dev/null; echo $?
(trap 'echo exit $?' EXIT; trap 'echo error' ERR; false; exit 5); echo $?
[[ abc == a* && abc != "a*" && 10 -gt 9 && b > a && ! -z x ]] && echo tests
[[ node12 =~ ^([a-z]+)([0-9]+)$ ]] && echo ${BASH_REMATCH[2]}; [[ a.c =~ "a.c" && ! abc =~ "a.c" ]] && echo quoted
[ -n "" -o 1 = 1 ] && test ! -e nothing && echo classic; [ x -eq 1 ] 2> /dev/null; echo $?
eval 'e=$((2 + 2))'; echo $e
while getopts :ab:c option -ab val -cx; do echo "$option ${OPTARG:-}"; done
echo 'sourced=$1; return 6; sourced=no' > lib.sh; . ./lib.sh yes; echo $? $sourced
printf '#!/bin/bash\necho "$0 $# $e $V"; exit 9\n' > tool; chmod +x tool; ./tool a b; echo $?
(set -x; x=1; echo "a b" c) 2>&1
(trap 'echo "$BASH_COMMAND"' ERR; false "a b" > /dev/null; [[ a == b ]]; ((0)); true | false)
(unset TZ; printf '%(%Y)T\n' 1700000000)
