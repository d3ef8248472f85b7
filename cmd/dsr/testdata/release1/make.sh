#!/bin/sh
# Makes the archives in this folder: sh make.sh DSR SCRIPTED, with the programs built from commit 211a351.
. "$(dirname "$0")/../archives.sh"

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

begin shards
cp "$top/finished.yaml" ../tasks.yaml
for shard in 1 2; do "$dsr" batch ../tasks.yaml --shard $shard/2 --json >../shard-$shard.json || true; done
pack

# A plan that holds a secret, a skill that waits for a task that never began, and a refreshed table of models.
cat >"$top/sealed.yaml" <<END
- {id: a, prompt: spell two, verify: 'echo pw-12345678 | grep -q 345 && test -f \$WORK/ready', repairs: 0, escalate: false}
- {id: b, prompt: write b, needs: a}
END
begin sealed
mkdir -p .agents/skills/notes
printf -- '---\ndescription: Takes notes.\n---\nBe brief.\n' >.agents/skills/notes/SKILL.md
SHOP_PASSWORD=pw-12345678 "$dsr" batch "$top/sealed.yaml" || true
"$dsr" tools activate skill:notes --run latest --task b
cat >"$top/models.json" <<END
{"deepseek": {"models": {"deepseek-later": {"tool_call": true, "cost": {"input": 3, "output": 7}, "limit": {"context": 5000, "output": 900}}}}}
END
"$dsr" models --refresh "$top/models.json"
pack
