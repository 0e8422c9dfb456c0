printf 'b 10 x\na 9 y\nc 10 z\na 9 y\n' > table
sort table; sort -k2,2n -k1,1r table | uniq -c; sort -u table | wc -l; printf 'n10\nn9\n' | sort -V
cut -d' ' -f1,3 table | tail -n 2; cut -c3- table | head -1; tail -n +4 table; tail -c 4 table; wc table; wc -w < table
grep -c a table; grep -v '^[ab]' table; grep -nE '1[0-9] (x|z)' table; grep -o '[0-9]\+' table | paste -sd+ | bc
grep -qx a table; echo $?; grep -iw 'B' table; grep -F . table; echo $?
sed -n 2p table; sed 's/\([a-z]\) \([0-9]*\)/\2-\1/; 2,3d' table; sed -E 's|[0-9]+|<&>|g; /y$/!d' table; sed -n '$p' table
cp table copy; sed -i 's/a/A/' copy; grep -c A copy
awk '{ sum += $2 } END { print sum, NR, sum / NR }' table; awk '$2 > 9 && !/z/ { print $NF "-" $1 }' table
awk -F' ' -v n=3 'NR == n' table; awk 'BEGIN { printf "%.1f %s\n", 7 / 2, toupper(substr("hello", 2, 3)) }'
awk '{ if ($1 == "a") n++; else next } END { print n }' table
echo 'Hello  World' | tr -s ' ' | tr '[:upper:]' '[:lower:]' | tr -d l | tr ' ' '\n'
seq 2 2 6; seq -w 8 10; seq -s, 3; seq 3 -1 2; seq 0 0.5 1; seq -f 'n%02g' 2; seq 0
basename /a/b.txt .txt; basename a/; dirname /a/b/c; dirname a; expr 3 \* \( 2 + 1 \)
mkdir -p d/e; touch d/1.in d/2.in d/.hidden; echo d/*.in d/*/ d/*.none; ls d; mv d/1.in d/e; (cd d/e && echo *)
rm -r d; [[ -d d || -e d/2.in ]] || echo gone; cat missing 2>&1; echo $?
echo text | tee a b; cat a b; date -u -d @86400 '+%F %T %s'
