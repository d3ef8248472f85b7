# Ends what dsr started, once dsr closes this script's input or dies.
#
#   $1  the digits with which the marks of its processes start, or nothing
#   $2  a folder to remove, or nothing
#
# Until then, each line of input adds or drops a process group, or names a server. A server is in this
# script's own group. The script holds its input open, as descriptor 3, so that it can't exit and orphan
# its descendants before they are listed.
trap '' HUP INT TERM

family() {
	for pid; do
		echo "$pid"
		family $(if [ -d /proc/self ]; then cat /proc/"$pid"/task/*/children; else pgrep -P "$pid"; fi)
	done
}

# await waits for the server to exit, $1 hundredths of a second at most.
await() {
	left=$1
	while [ "$left" -gt 0 ] && kill -0 "$server"; do
		sleep 0.01
		left=$((left - 1))
	done
}

groups=" " server=
while read -r verb id; do
	case $verb in
	add) groups="$groups-$id " ;;
	drop) groups="${groups%% -$id *} ${groups#* -$id }" ;;
	server) server=$id ;;
	esac
done

for group in $groups; do
	kill -s KILL -- "$group"
done

# Marked processes may be forking, so look again.
for _ in 1 2 3 4 5 6 7 8 9 10; do
	[ "$1" ] || break
	marked=$(grep -ls "^Max file locks  *$1[0-9]\{9\} " /proc/[0-9]*/limits | cut -d/ -f3)
	[ "$marked" ] || break
	kill -KILL $marked
done

if [ "$2" ]; then
	chmod -R u+rwX "$2"
	rm -rf "$2"
fi

all=$(family $server)
exec 3>&-
if [ "$server" ]; then
	await 25
	kill -TERM $all 0
	await 100
fi
kill -KILL $all 0
