: Paging in 2 MB. The stock page daemon frees 200 pages a second by the clock, however
: fast the machine, which is what the workload called daemon shows. Here it has no quota,
: and with hz at 4 it is woken at every tick.
adb -w -k /vmunix /dev/mem >/dev/null <<'END'
fastscan/W 100000
slowscan/W 100000
maxpgio/W 100000
hz/W 4
END
./sweep paging 3072 8
echo 'hz/W 0t100' | adb -w -k /vmunix /dev/mem >/dev/null
