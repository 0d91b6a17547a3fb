: Substitutions on a megabyte of text.
echo sed `sed -e 's/\([a-z]*\)ing \([a-z]*\)/\2 \1ed/g' -e '/vax.*nix/d' -e 's/[0-9][0-9]*$/<&>/' large.txt | ./sum`
