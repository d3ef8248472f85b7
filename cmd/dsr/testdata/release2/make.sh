#!/bin/sh
# Makes the archives in this folder: sh make.sh DSR SCRIPTED. They hold the formats that the first release lacked.
# Run it on Linux with namespaces, so that trees are overlays.
. "$(dirname "$0")/../archives.sh"

# The second batch reuses the first, which is then deleted, as is every commit that the two made.
begin reused
cat >../tasks.yaml <<END
- {id: a, prompt: spell two}
- {id: b, prompt: write b}
END
"$dsr" batch ../tasks.yaml
first=$(ls "$DSR_STATE_DIR/runs")
"$dsr" batch ../tasks.yaml --resume
rm -r "${DSR_STATE_DIR:?}/runs/$first"
git for-each-ref --format='delete %(refname)' refs/dsr refs/heads/dsr | git update-ref --stdin
git -c gc.writeCommitGraph=false gc -q --prune=now
pack

cat >"$top/killed.yaml" <<END
- {id: a, prompt: spell two, verify: grep -q two numbers.txt}
- {id: slow, prompt: write slowly, needs: a, verify: test -f slow.txt}
END
begin killed
killed batch "$top/killed.yaml"
pack

begin ignored
echo b.txt >.gitignore
echo mine >b.txt
"$dsr" run delete b
pack
