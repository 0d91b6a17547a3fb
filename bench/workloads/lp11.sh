: Print a long listing, ten times over.
test -c lp || /etc/mknod lp c 15 0
for pass in 1 2 3 4 5 6 7 8 9 10
do
	cat large.txt
done >lp
echo lp11 done
