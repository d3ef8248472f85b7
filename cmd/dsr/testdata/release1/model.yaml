conversations:
  - match: spell two
    turns:
      - calls: [{edit: {path: numbers.txt, old_string: "2", new_string: two}}]
      - text: Spelled it.
      - calls: [{write: {path: more.txt, content: "more\n"}}]
      - text: Added the file more.txt.
  - {match: write badly, turns: [{calls: [{write: {path: bad.txt, content: "unfinished\n"}}]}, {text: Tried.}]}
  - {match: write b, turns: [{calls: [{write: {path: b.txt, content: "b\n"}}]}, {text: Wrote it.}]}
  - {match: write slowly, turns: [{calls: [{write: {path: slow.txt, content: "slow\n"}}]}, {hold: go, text: Wrote it.}]}
