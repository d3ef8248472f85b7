# A feature in dependent parts. The two that need the store run at the same time,
# each from the store's files and with its answer.
defaults:
  verify: go test ./...
  budget: 2
tasks:
  - id: store
    prompt: Add a package pkg/tags that stores the tags of a note in memory, with tests.
  - id: api
    needs: [store]
    prompt: Add a function to pkg/notes that lists a note's tags through pkg/tags.
  - id: docs
    needs: [store]
    tier: easy
    prompt: Describe tags in README.md.
    verify: grep -qi tags README.md
