# One migration over every package: a task for each, started on the cheapest tier.
# A package whose tests fail is repaired, then handed to the next tier.
defaults:
  start: cheapest
  timeout: 20m
  protect: ["*_test.go"]
tasks:
  - id: migrate
    each: {glob: "pkg/*"}
    prompt: |
      In {{item}}, replace every use of the deprecated io/ioutil with its
      equivalent in io or os. Change nothing else.
    verify: |
      go test "./$DSR_ITEM" && ! grep -r '"io/ioutil"' "$DSR_ITEM"
