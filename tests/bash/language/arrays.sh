list=(a 'b c' $(echo d e))
list+=(f); list[7]=h
echo ${#list[@]} ${list[1]} ${list[-1]} ${!list[@]} ${#list[1]} $list "${list[@]:1:2}"
for item in "${list[@]}"; do printf '[%s]' "$item"; done; echo
unset 'list[1]'; echo "${list[*]}" "${list[@]/#/-}"
i=2; echo ${list[i]} ${list[$i + 1]} ${list[i % 2]}
declare -A size=([small]=1 [large]=8)
size[medium]=4; key=large
echo ${size[$key]} ${#size[@]} $((size[small] + ${size[medium]})); printf '%s\n' "${!size[@]}" | sort
[[ -v size[small] ]] && echo has
empty=(); echo ${#empty[@]}; for x in "${empty[@]}"; do echo never; done
mapfile -t lines < <(seq 3); echo "${lines[@]}"
IFS=: read -ra parts <<< 'x:y::z'; echo ${#parts[@]} "${parts[3]}"
read -r first rest <<< '  one  two three '; echo "[$first][$rest]"
fill() { local -n out=$1; local -a mine=(1 2); out=("${mine[@]}" 3); }
fill result; echo "${result[@]}" "${mine[@]}"
read first rest <<< 'a b c\ '; echo "[$rest]"
