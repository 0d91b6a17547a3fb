# vax11 runs this when the system comes up with --net nat, and /etc/rc runs it
# again at the next boot, to put the files back as they were.
PATH=/etc:/bin:/usr/bin
cd /etc

resolver='; For NAT, until the next boot. This is 10.0.2.3, but leaves unknown names to /etc/hosts.
nameserver 10.0.2.4'
edits='/^if .*rc.nat.*# for NAT$/d
s/ secure # for NAT$//'
test -f resolv.conf && test "`cat resolv.conf`" = "$resolver" && rm resolv.conf

if [ "$1" = start ]; then
	# An address or a route of the user's own is kept: the gateway serves any.
	own=`ifconfig de0 2>&1 | sed -n 's/.*inet \([0-9.]*\).*/\1/p'`
	gateway='10.0.2.2 1'
	case $own in
	'')	ifconfig de0 inet 10.0.2.15 netmask 255.255.255.0 || exit ;;
	10.0.2.*) ;;
	*)	gateway="$own 0" ;;
	esac
	routed=`cat rc.local netstart 2>/dev/null | sed -n '/^[^#:]*route.* add .*default/p'`
	if [ -z "$own" -o -z "$routed" ]; then
		route add default $gateway >/dev/null 2>&1
	fi

	edits="$edits"'
/^rm -f .etc.nologin/i\
if [ -f /etc/rc.nat ]; then sh /etc/rc.nat; fi # for NAT'
	if [ "$2" = secure ]; then
		edits="$edits"'
s/^tty[p-w].[ 	]*none[ 	]*network$/& secure # for NAT/'
	fi
fi

# A full disk or a crash must not cost the old file.
for file in rc ttys; do
	new=`sed "$edits" $file` || exit
	case `cat $file` in
	"$new")	;;
	*)	cp -p $file $file.$$ && sed "$edits" $file >$file.$$
		case `cat $file.$$` in
		"$new")	sync; mv $file.$$ $file ;;
		esac
	esac
	rm -f $file.$$
	# Change nothing more that would not be put back.
	case $1`sed -n '/# for NAT$/p' rc` in
	start)	exit 0 ;;
	esac
done

if [ "$1" != start ]; then
	rm -f rc.nat
elif [ ! -f resolv.conf -a ! -f named.boot ]; then
	# 4.3BSD's own table has 0.1 for localhost, and the name server has the usual address.
	case `ifconfig lo0` in
	*'inet 0.0.0.1 '*) ifconfig lo0 inet 127.0.0.1 ;;
	esac
	echo "$resolver" >resolv.conf
fi
sync
