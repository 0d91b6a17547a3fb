: A build of the GENERIC kernel, from the sources that came with the system.
cd sys/GENERIC
rm -f *.o vmunix assym.s version
make vmunix >made 2>&1
echo generic `size vmunix | sed 1d`
