break isprime
continue
continue
backtrace
stepi
info registers r4 ps
finish
delete
watch *(int *) &ticks
continue
continue
reverse-continue
x/i $pc
delete
break primes
reverse-continue
stepi
reverse-stepi
reverse-continue
delete
break printf if *(int *) ($ap+8) == 168
continue
x/2wd $ap+8
delete
monitor show version
shell (sleep 1; kill -INT $PPID) &
continue
set var *(int *) &ticks = 4242
print *(int *) &ticks
set var $r3 = 0x1234
maintenance packet p3
detach
