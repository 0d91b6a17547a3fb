: Global commands in an editor that keeps its text in a temporary file.
sed 6000q large.txt >edited.txt
ed - edited.txt <<'END'
g/vax/s//VAX/g
g/^an/d
1,$s/\([a-z]*\) \([a-z]*\)/\2 \1/
g/hexor/m0
1,1000t$
v/ing/s/$/ ./
w
q
END
echo ed `./sum <edited.txt`
