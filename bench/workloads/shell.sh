: A script of loops, cases, substitutions and many small commands.
total=0 matched=
for word in `sed 50q small.txt`
do
	case $word in
	[0-9]*)	total=`expr $total + $word` ;;
	*vax*)	matched=x$matched; echo $word | cat >word.txt ;;
	*)	if test -f $word -o $word = dec; then matched=y$matched; fi
		for a in 0 1 2 3 4 5 6 7 8 9
		do
			for b in 0 1 2 3 4 5 6 7 8 9
			do
				eval last$a=\${word}$b
			done
		done ;;
	esac
done
echo shell $total `expr $matched : '.*'` $last7
