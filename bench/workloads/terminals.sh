: What each of eight users does at once: edit, compile, run and read.
mkdir user$$
cd user$$
cp ../text.c .
for pass in 1 2 3 4 5 6
do
	(echo "/^unsigned seed/s/=.*/= $pass;/"; echo w) | ed - text.c
	cc -O -o text text.c
	./text 300 >out.txt
	ls -l /bin
	pr -2 out.txt | sed 20q
	diff ../text.c text.c
done
result=`../sum <out.txt`
cd ..
rm -r user$$
echo terminals $result
