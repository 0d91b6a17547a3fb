# With --net nat, vax11 runs this with "start" or "root" and a copy of itself as
# the system comes up. At the next boot, /etc/rc runs it with no arguments, to put
# the files back. "lock" only takes back what "root" adds: root's network logins.
PATH=/etc:/bin:/usr/bin
cd /etc

new=rc.nat.new
resolver='; For NAT, until the next boot.
nameserver 10.0.2.3'

# The steps are in an order that is safe to stop anywhere: the line in /etc/rc
# is there before anything that it has to put back, and until afterwards.
case $1 in
lock)	steps=lock ;;
start)	steps='lock unresolve address hook resolver' ;;
root)	steps='lock unresolve address hook resolver unlock' ;;
*)	steps='lock unresolve unhook' ;;
esac

for step in $steps; do
	file=
	case $step in
	address)
		# An address or a route of the user's own is kept: the gateway serves any.
		own=`ifconfig de0 2>&1 | sed -n 's/.*inet \([0-9.]*\).*/\1/p'`
		gateway='10.0.2.2 1'
		case $own in
		'')	ifconfig de0 inet 10.0.2.15 netmask 255.255.255.0 || exit ;;
		10.0.2.*) ;;
		*)	gateway="$own 0" ;;
		esac
		routed=`(cat rc.local; echo; cat netstart; echo) 2>/dev/null | sed -n '/^[^#:]*route.* add .*default/p'`
		if [ -z "$own" -o -z "$routed" ]; then
			route add default $gateway >/dev/null 2>&1
		fi ;;
	hook)	# Without this place for the line, nothing could be put back.
		test -n "`sed -n '/^rm -f .etc.nologin/p' rc`" || break
		echo "$2" >rc.nat
		case `cat rc.nat` in "$2") ;; *) exit 1 ;; esac
		file=rc edits='/^if .*rc.nat.*# for NAT/d
/^rm -f .etc.nologin/i\
if [ -f /etc/rc.nat ]; then sh /etc/rc.nat; fi # for NAT' ;;
	unhook)	file=rc edits='/^if .*rc.nat.*# for NAT/d' ;;
	unlock)	file=ttys edits='s/^tty[p-w].[ 	]*none[ 	]*network$/& secure # for NAT/' ;;
	lock)	file=ttys edits='/# for NAT/s/[ 	]secure//
s/[ 	]*# for NAT.*//' ;;
	resolver)
		test -f named.boot && continue
		if [ ! -f resolv.conf ]; then
			echo "$resolver" >$new
			case `cat $new` in "$resolver") ;; *) exit 1 ;; esac
			sync
			mv $new resolv.conf
		fi
		# 4.3BSD's own table has 0.1 for localhost, and the name server has the usual address.
		case `ifconfig lo0; cat resolv.conf` in
		*'inet 0.0.0.1 '*'; For NAT'*) ifconfig lo0 inet 127.0.0.1 ;;
		esac ;;
	unresolve)
		case `cat resolv.conf 2>/dev/null` in "$resolver") rm resolv.conf ;; esac ;;
	esac
	test -z "$file" && continue
	case $step`(cat $file; echo) | sed -n 's/.*# for NAT.*/ marked/p'` in
	lock|unhook) continue ;;
	esac

	# This sed would drop a last line that has no newline. The text stays out of
	# variables, where this shell would spoil bytes that have the top bit set.
	end=echo
	case `(cat $file; echo x) | sed -n '$p'` in x) end=: ;; esac
	# A full disk or a crash must not cost the old file. Unlike sed, cat reports a failure to write.
	cp -p $file $new && (cat $file; $end) | sed "$edits" | cat >$new && test -s $new || exit
	sync
	mv $new $file || exit
done

case $step in
unhook|hook)	rm -f rc.nat $new ;;
esac
sync
