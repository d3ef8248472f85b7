# Stops a server when dsr closes this script's input, or dies.
#
# The script leads the server's process group. It also holds the server's input
# open, as descriptor 3, so that the server can't exit and orphan its
# descendants before they are listed.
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

read -r server
read -r _
all=$(family $server)
exec 3>&-
await 25
kill -TERM $all 0
await 100
kill -KILL $all 0
