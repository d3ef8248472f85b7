# dsr settings for this project. `dsr config show` prints what is in effect.
# The comments give the defaults; remove a "# " to change one.
#
# Keys, endpoints, prices, MCP servers and sandbox openings belong in your own
# ~/.config/dsr/config.yaml: dsr takes them from this file only with --trust.
version: 1

# With neither of these, the first API key that is set picks the models.
# provider: deepseek
# model: deepseek-flash

# Each task is scored and goes to one tier. A tier may also name a provider,
# a model and a list of fallback routes.
# tiers:
#   easy: {reasoningEffort: low}
#   medium: {reasoningEffort: high}
#   hard: {reasoningEffort: max}

# A score of hardThreshold or more is hard; of easyThreshold or less, easy.
# Try one with: dsr score "your task"
# hardThreshold: 3
# easyThreshold: -1

# What every task must pass. With no verify, dsr finds the project's own check.
# defaults:
#   review: auto

# Words that make a task harder or easier in this project.
# scoring:
#   hard: []
#   easy: []

# limits:
#   maxTurns: 200
#   timeout: 1h
