: A megabyte to one terminal.
cat large.txt
echo dz11 done
