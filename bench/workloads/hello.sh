: A short job, run first so that none of its code has been seen before.
echo 'main() { printf("hello %d\n", 6 * 7); }' >hello.c
ls -l /bin /etc /lib | pr -2 -t >listing.txt
cc -O -o greeting hello.c && ./greeting
