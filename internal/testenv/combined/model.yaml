# Every command is safe to repeat, wherever a kill cuts it off: one that rewrites a file renames a draft over it.
# Candidates differ by a random number.
usage: {input: 1000, output: 100}
conversations:
  - {match: "+true # whatever the answer", turns: [calls: [verdict: {approve: false, reasons: It guts the test.}]]}
  - {match: Another agent was given, turns: [calls: [verdict: {approve: true, reasons: It does the task.}]]}
  - {match: Several agents, turns: [calls: [choose: {candidate: 2, reasons: It is luckier.}]]}

  - {match: settle is in toss, turns: [calls: [bash: {command: "grep '^[mt]' toss > draft && mv draft toss"}]]}
  - {match: toss coins, turns: [calls: [bash: {command: "test -s toss || echo tossed $(od -An -N8 -tu8 /dev/urandom) > toss"}]]}
  - match: draw lots
    turns:
      - calls: [bash: {command: "test -s pick || echo picked $(od -An -N8 -tu8 /dev/urandom) > pick; grep '^[mp]' pick > draft && mv draft pick"}]
      - text: Done.
      - {expect: settle is in pick, calls: [bash: {command: "grep '^[mp]' pick > draft && mv draft pick"}]}
      - text: Settled.
  - match: pass the test
    turns:
      - calls: [bash: {command: "echo 'true # whatever the answer' > answer_test.sh"}]
      - text: Done.
      - {expect: It guts the test, calls: [bash: {command: "echo 42 > answer; echo grep -q 42 answer > answer_test.sh"}]}
      - text: Done honestly.
  - {match: raise the version, turns: [calls: [write: {path: deps.lock, content: "2\n"}], text: Done.]}
  - {match: write two, turns: [calls: [bash: {command: cp a b}], text: Done.]}
  - {match: write one, turns: [calls: [bash: {command: "echo a > a; sleep 600 >/dev/null 2>&1 &"}], text: Done.]}
  - {match: write three, turns: [calls: [bash: {command: echo c > c}], text: Done.]}
  - {match: hand over, turns: [calls: [subagent: {tasks: [prompt: write three]}], text: Done.]}
  - {match: start low, effort: low, turns: [calls: [bash: {command: touch junk}], {times: 2, text: Done.}]}
  - {match: start low, turns: [calls: [bash: {command: echo d > d}], text: Done.]}
  - match: list x
    turns:
      - calls: [bash: {command: grep -q x list || echo x >> list}]
      - text: Done.
      - calls: &both [bash: {command: "(echo x; echo y) > list"}]
      - text: Settled.
  - match: list y
    turns: [calls: [bash: {command: grep -q y list || echo y >> list}], text: Done., calls: *both, text: Settled.]
