defaults:
  setup: mkdir -p deps && cp deps.lock deps/installed
  setupInputs: [deps.lock]
tasks:
  - {id: a, prompt: write one, verify: test -f a -a -f deps/installed}
  - {id: b, prompt: write two, needs: a, setup: touch from-setup, verify: test -f a -a -f b}
  - {id: child, prompt: hand over, verify: test -f c}
  - {id: climb, prompt: start low, tier: easy, verify: test -f d}
  - {id: x, prompt: list x, needs: bump, verify: grep -q x list}
  - {id: y, prompt: list y, needs: bump, verify: grep -q y list, candidates: 2}
  - {id: bump, prompt: raise the version, verify: grep -q 2 deps/installed}
  - {id: cheat, prompt: pass the test, verify: sh answer_test.sh, protect: [deps.lock]}
  - {id: pick, prompt: draw lots, needs: child, verify: test -s pick -a -f c, candidates: 2, review: always}
  - {id: outside, prompt: toss coins, verify: test -s toss, candidates: 2, review: always, model: agent/deepseek-flash}
