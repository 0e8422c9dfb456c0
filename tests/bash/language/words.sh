a='one two' b= c='x*y'
printf '[%s]' $a "$a" $b "$b" "$c" '$a' "\$a" \$a "a\b" $'t\tt' "it's"; echo
printf '[%s]' ${u:-de fault} "${u:-de fault}" ${b-set} ${b:-empty} ${a:+"alt $a"} "${u:+x}" "${u:-'q'}"; echo
echo ${n:=5} $n ${#a} ${a:4} ${a:1:2} ${a: -3} ${a:0:-1}
p=/data/run.tar.gz
echo ${p#*/} ${p##*/} ${p%.*} ${p%%.*} ${p/a/A} ${p//a/A} ${p/#\/data/~x} ${p/%gz/xz} ${p//[aeiou]}
echo ${a^} ${a^^} ${p,,} "${a// /_}"
name=a; echo ${!name}
echo {1..3} {a..c}{1,2} {01..10..3} {3..1} x{,y} {a} "{1,2}" n{1,{2,3}} ${a}{1,2}
IFS=,; s='1,2,,3'; printf '[%s]' $s; echo; set -- x y; echo "$*"; unset IFS
set -- 'a b' c ''; printf '[%s]' "$@" $@ "pre$@post" $# "${@:2}" "${@: -1}"; echo
shift 3; printf '[%s]' "$@" end; echo
echo "$(echo "nested $(echo deep)")" `echo back` "$(printf 'a\n\n')"x
echo $((1 + 2 * 3)) $((7 / 2)) $((-7 % 3)) $((2 ** 10)) $((1 << 4 | 1)) $((n > 4 ? 1 : 0)) $((0x10 + 010 + 10#09)) $(( (n + 1) * $n ))
i=1; echo $((i++)) $((++i)) $((i += 5)) $i; let 'i = i * 2'; echo $i; ((i > 100)); echo $?
declare -i k=2+3; k+=4; echo $k
echo a\
b "c\
d" # comment
cat <<END
$a \$a "$((1 + 1))" '$(echo sub)' \\
END
cat <<-'END'
	$a stays
	END
cat <<< "$a"
printf '%5s|%-5s|%05d|%x|%.2f|%e|%g|%%|%b\n' a b 42 255 3.14159 1234.5 0.0001 'x\ty'
printf '%s=%s\n' a 1 b; printf -v v '%03d' 7; echo $v; echo -n no; echo -e 'a\tb'
