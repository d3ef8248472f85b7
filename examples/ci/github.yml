# Runs tasks.yaml each night, and opens a pull request for each task that passed.
# Put the repository that holds dsr in place of OWNER/dsr, and set the secret DEEPSEEK_API_KEY.
name: dsr nightly
on:
  schedule: [{cron: "0 2 * * *"}]
  workflow_dispatch:
permissions: {}
concurrency: dsr-nightly
jobs:
  work:
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    permissions:
      contents: read
    outputs:
      run: ${{ steps.dsr.outputs.run }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/cache/restore@v4
        with:
          path: ~/.local/state/dsr
          key: dsr-state-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: dsr-state-
      # This runner restricts user namespaces, so the sandbox closes loopback too.
      # --allow-loopback opens it again for tests that start a server.
      - id: dsr
        uses: OWNER/dsr@main
        timeout-minutes: 165
        env:
          DEEPSEEK_API_KEY: ${{ secrets.DEEPSEEK_API_KEY }}
        with:
          file: tasks.yaml
          args: --resume --budget 10 --allow-loopback
      - name: Drop old runs from the cache
        if: always()
        run: dsr clean --older-than 168h --force
      - uses: actions/cache/save@v4
        if: always()
        with:
          path: ~/.local/state/dsr
          key: dsr-state-${{ github.run_id }}-${{ github.run_attempt }}
  # What passed is published even if some tasks failed. No agent runs here.
  publish:
    needs: work
    if: ${{ !cancelled() && needs.work.outputs.run }}
    runs-on: ubuntu-24.04
    permissions:
      actions: read
      contents: write
      pull-requests: write
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: OWNER/dsr@main
        with:
          pr: open
          run: ${{ needs.work.outputs.run }}
          args: --each --allow-loopback
