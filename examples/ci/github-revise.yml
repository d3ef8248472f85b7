# Revises dsr's pull requests after a review, a comment or a failure of the workflow named CI.
# Put the repository that holds dsr in place of OWNER/dsr, and set the secret DEEPSEEK_API_KEY.
name: dsr revise
on:
  pull_request_review:
    types: [submitted]
  issue_comment:
    types: [created]
  workflow_run:
    workflows: [CI]
    types: [completed]
    branches: ["dsr/**"]
permissions: {}
# A revision goes on from the artifact of the one before, so they take turns. Other events stay out of the queue.
concurrency: >-
  ${{ (startsWith(github.event.pull_request.head.ref, 'dsr/') || contains(github.event.issue.body, '<!-- dsr run=') ||
  github.event.workflow_run.conclusion == 'failure') && 'dsr-revise' || github.run_id }}
jobs:
  # dsr passes over the jobs whose names start with "dsr", so a failure here is not taken for one of the code.
  dsr-revise:
    if: >-
      startsWith(github.event.pull_request.head.ref, 'dsr/') || contains(github.event.issue.body, '<!-- dsr run=') ||
      github.event.workflow_run.conclusion == 'failure'
    runs-on: ubuntu-24.04
    timeout-minutes: 75
    permissions:
      actions: read
      checks: read
      contents: read
      pull-requests: read
      statuses: read
    outputs:
      run: ${{ steps.dsr.outputs.run }}
    steps:
      - uses: actions/checkout@v5
        with:
          ref: ${{ github.event.repository.default_branch }}
          fetch-depth: 0
          persist-credentials: false
      - id: dsr
        uses: OWNER/dsr@main
        env:
          DEEPSEEK_API_KEY: ${{ secrets.DEEPSEEK_API_KEY }}
        with:
          pr: revise
          args: --allow-loopback
  dsr-publish:
    needs: dsr-revise
    if: ${{ !cancelled() && needs.dsr-revise.outputs.run }}
    runs-on: ubuntu-24.04
    permissions:
      actions: read
      contents: write
      pull-requests: write
    steps:
      - uses: actions/checkout@v5
        with:
          ref: ${{ github.event.repository.default_branch }}
          fetch-depth: 0
          persist-credentials: false
      - uses: OWNER/dsr@main
        with:
          pr: open
          run: ${{ needs.dsr-revise.outputs.run }}
          args: --allow-loopback
