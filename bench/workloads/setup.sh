: Compile the workloads, and make the files that they read.
for source in *.c *.s
do
	name=`expr $source : '\(.*\)\..'`
	cc -O -o $name $source || exit
done
./text 20000 >large.txt
./text 100 >small.txt
mknod rmt1 c 5 9
mknod rts0 c 16 8
mknod rtms0 c 38 8
mknod rra1g c 9 14
echo ready
