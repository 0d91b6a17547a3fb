: Print a long listing, twice over.
test -c lp || /etc/mknod lp c 15 0
for pass in 1 2
do
	cat large.txt
done >lp
echo lp11 done
