: Global commands in an editor, on files as large as its temporary file allows.
for first in 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16
do
	sed -n -e ${first}000,${first}500p -e ${first}500q large.txt >edited$first.txt
	ed - edited$first.txt <<'END'
g/vax/s//VAX/g
g/^an/d
1,$s/\([a-z]*\) \([a-z]*\)/\2 \1/
g/hexor/m0
1,100t$
v/ing/s/$/ ./
w
q
END
done
echo ed `cat edited*.txt | ./sum`
