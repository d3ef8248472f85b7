#!/bin/sh
# Makes the archives in this folder: sh make.sh DSR SCRIPTED, with the programs built from commit 211a351.
# Each holds a repository and a state folder. PLACE stands for the folder that they were made in.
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
	export DSR_STATE_DIR="$place/state"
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

pack() {
	cd "$place"
	rm -rf repo/.git/logs state/runs/*/git/scratch* state/runs/*/*.cache
	grep -rlI "$place" . | xargs sed -i "s|$place|PLACE|g"
	if grep -rl "$top" . || find . -lname "$top/*" | grep .; then exit 1; fi
	tar --owner=0 --group=0 --numeric-owner --sort=name -czf "$here/$(basename "$place").tar.gz" repo state
}

cat >"$top/finished.yaml" <<END
- {id: a, prompt: spell two, verify: grep -q two numbers.txt}
- {id: b, prompt: write b, verify: test -f b.txt}
- {id: bad, prompt: write badly, verify: grep -q done bad.txt, repairs: 0, escalate: false}
END
begin finished
"$dsr" batch "$top/finished.yaml" || true
pack

cat >"$top/killed.yaml" <<END
- {id: a, prompt: spell two, verify: grep -q two numbers.txt}
- {id: slow, prompt: write slowly, needs: a, verify: test -f slow.txt}
END
begin killed
killed batch "$top/killed.yaml"
pack

begin in-place
"$dsr" run spell two --verify 'grep -q two numbers.txt'
pack

begin killed-in-place
killed run write slowly --verify 'test -f slow.txt'
pack
