#!/usr/bin/env bash
# Usage: make.sh VAX11, where VAX11 is the program built from commit e3e66d9.
set -euo pipefail
vax11=$(realpath "$1")
here=$(cd "$(dirname "$0")" && pwd)
work=/tmp/vax11-snapshots # a snapshot records where its media were
mkdir $work
trap 'rm -r $work' EXIT
export XDG_DATA_HOME=$work/data XDG_CACHE_HOME=$work/cache
cd $work
"$vax11" asm --aout "$here/copy.s"
echo QUIT >run.cmd
"$vax11" boot demo --halted --dz off --script run.cmd # puts its disk in the cache

# save NAME COMMANDS FLAGS... runs a machine in the folder NAME, saves it, and packs the folder.
save() {
	local name=$1
	printf '%b\nSAVE saved.snap\nQUIT/NOW\n' "$2" >run.cmd
	shift 2
	(cd "$name" && "$vax11" boot --script ../run.cmd --date 1986-06-01T12:00:00Z "$@" </dev/null)
	rm -f "$here/$name.zip"
	zip -9 -X -j -q "$here/$name.zip" "$name"/*
}

for mode in fast timed real; do
	for phase in writing reading; do
		for scratch in "" -scratch; do
			name=$mode-$phase$scratch
			mkdir $name
			seq -f %07g 0 1023 >$name/rp0.dsk
			truncate -s 512 $name/ra0.dsk
			truncate -s 256256 $name/floppy.img
			"$vax11" tape create $name/tu0.tap
			"$vax11" tape create $name/ts0.tap
			reading=$([ $phase = reading ] && echo 1 || echo 0)
			save $name "LOAD ../copy.out\nBREAK started IF R9==1 && R10==$reading\nSTART 200\nEXAMINE R11\nCLEAR BREAK\nCONTINUE\nWAIT 0.001" \
				--halted --mode $mode --mem 256K --dz off ${scratch:+--scratch} --floppy floppy.img \
				--disk rp0.dsk,type=rp06 --disk ra0.dsk,type=ra81 --tape tu0.tap,rw,type=te16 --tape ts0.tap,rw,type=ts11
		done
	done

	# The demo is counting primes, and the next command has been typed ahead.
	mkdir $mode-demo
	cp cache/vax11/demo/*.dsk $mode-demo/demo.dsk
	commands='EXPECT "demo> "'
	if [ $mode = real ]; then # with a caller on line 0
		commands+='\nWAIT 3\nSEND "who\\r"\nEXPECT "line 0[^>]*> "'
		(sleep 1; sleep 10 | "$vax11" attach 127.0.0.1:23780 || true) &
	fi
	save $mode-demo "$commands"'\nSEND "primes 20000\\rprimes 100\\r"\nEXPECT "20000"\nWAIT 0.1' \
		demo.dsk --mode $mode --mem 256K --dz 127.0.0.1:23780
done
wait
