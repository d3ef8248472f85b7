# What each release's make.sh uses to make its archives.
# An archive holds a repository and what dsr stored. PLACE stands for the folder that they were made in.
set -eu
dsr=$1 scripted=$2 here=$(cd "$(dirname "$0")" && pwd)
top=$(cd "$(mktemp -d)" && pwd -P)
export HOME="$top/home" XDG_CONFIG_HOME="$top/home/.config" GIT_CONFIG_NOSYSTEM=1
export DEEPSEEK_API_KEY=sk-scripted-key-for-deepseek
mkdir -p "$XDG_CONFIG_HOME/dsr"
(cd "$top" && exec "$scripted" -port 18731 "$here/model.yaml" >model.log 2>&1) &
server=$!
trap 'kill $server; rm -rf "$top"' EXIT
echo 'providers: {deepseek: {baseURL: "http://127.0.0.1:18731/deepseek"}}' >"$XDG_CONFIG_HOME/dsr/config.yaml"
until [ -s "$top/model.log" ]; do sleep 0.1; done

begin() {
	place=$top/$1
	export DSR_STATE_DIR="$place/state" XDG_DATA_HOME="$place/data"
	git init -q --template= -b main "$place/repo"
	cd "$place/repo"
	seq 9 >numbers.txt
	git add -A
	git -c user.name=test -c user.email=test@example.com commit -qm Start
	echo mine >notes.txt
}

# killed runs dsr, and kills it once its slow task waits for the second reply.
killed() {
	"$dsr" "$@" &
	until grep -qs 'wrote 5 bytes to slow.txt' "$DSR_STATE_DIR"/runs/*/journal.jsonl; do sleep 0.1; done
	sleep 1
	kill -KILL $!
	wait $! || true
}

# pack never replaces an archive that is there.
pack() {
	cd "$place"
	archive=$here/$(basename "$place").tar.gz
	[ ! -e "$archive" ] || return 0
	rm -rf repo/.git/logs state/runs/*/git/scratch* state/runs/*/*.cache state/runs/*/trees/*/.dsr-work
	grep -rlI "$place" . | xargs sed -i "s|$place|PLACE|g"
	if grep -rl "$top" . || find . -lname "$top/*" | grep .; then exit 1; fi
	tar --owner=0 --group=0 --numeric-owner --sort=name -czf "$archive" -- *
}
