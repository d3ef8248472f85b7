conversations:
  - {match: spell two, turns: [{calls: [{edit: {path: numbers.txt, old_string: "2", new_string: two}}]}, {text: Spelled it.}]}
  - {match: delete b, turns: [{calls: [{bash: {command: rm b.txt}}]}, {text: Deleted it.}]}
  - {match: write b, turns: [{calls: [{write: {path: b.txt, content: "b\n"}}]}, {text: Wrote it.}]}
  - {match: write slowly, turns: [{calls: [{write: {path: slow.txt, content: "slow\n"}}]}, {hold: go, text: Wrote it.}]}
