# Turns an issue into a pull request when it gets the label "dsr".
# Put the repository that holds dsr in place of OWNER/dsr, and set the secret DEEPSEEK_API_KEY.
name: dsr issue
on:
  issues:
    types: [labeled]
permissions: {}
jobs:
  work:
    if: github.event.label.name == 'dsr'
    runs-on: ubuntu-24.04
    timeout-minutes: 75
    permissions:
      contents: read
    outputs:
      run: ${{ steps.dsr.outputs.run }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      # The text is that of the event, so an edit after the label was given has no effect.
      - name: Make a task of the issue
        run: |
          jq '.issue | {number, title, body}' "$GITHUB_EVENT_PATH" > "$RUNNER_TEMP/issue.json"
          cat > "$RUNNER_TEMP/tasks.yaml" <<'END'
          - id: issue
            each: {file: issue.json}
            title: "Fix #{{item.number}}: {{item.title}}"
            prompt: "Fix this issue: {{item.title}}\n\n{{item.body}}"
          END
      - id: dsr
        uses: OWNER/dsr@main
        env:
          DEEPSEEK_API_KEY: ${{ secrets.DEEPSEEK_API_KEY }}
        with:
          file: ${{ runner.temp }}/tasks.yaml
          args: --budget 2 --allow-loopback
  publish:
    needs: work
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
          args: --allow-loopback
