# dsr check tasks.yaml              runs the setup and the check, with no model
# dsr batch tasks.yaml --dry-run    shows each task's route, and sends nothing
# dsr batch tasks.yaml              runs each task in its own worktree, and merges
#                                   those that pass onto a new branch
version: 1

defaults:
  # Runs first in each worktree, with the network. Let it run nothing that a task may edit.
  {{setup}}
  # Must succeed for a task to pass. If it fails, the agent gets one more try,
  # and then the task moves up a tier.
  {{verify}}
  timeout: 30m

tasks:
  # A task can be a single line.
  - fix any typos in the documentation

  - id: tests
    prompt: Find the most important function that has no test, and write tests for it.

  - id: simplify
    needs: [tests] # starts from that task's files, and is given its answer
    prompt: Simplify the function that just got tests, without changing what it does.

  # One task for each match. Commands get the item as "$DSR_ITEM".
  # - id: docs
  #   each: {glob: {{sources}}}
  #   prompt: Document the public API of {{item}}.
