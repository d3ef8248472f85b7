# Runs tasks.yaml each night and pushes what passed as a branch.
# Set the secret DEEPSEEK_API_KEY, and the variable DSR_SOURCE to the git URL of dsr.
name: dsr
on:
  schedule: [{cron: "0 2 * * *"}]
  workflow_dispatch:
permissions:
  contents: write
jobs:
  batch:
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
      - name: Install dsr
        env:
          DSR_SOURCE: ${{ vars.DSR_SOURCE }}
        run: |
          git clone --depth 1 "$DSR_SOURCE" "$RUNNER_TEMP/dsr-source"
          go install -C "$RUNNER_TEMP/dsr-source" ./cmd/dsr
      - uses: actions/cache/restore@v4
        with:
          path: ~/.local/state/dsr
          key: dsr-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: dsr-
      # This runner restricts user namespaces, so the sandbox closes loopback too.
      # --allow-loopback opens it again for tests that start a server.
      - name: Run the tasks
        timeout-minutes: 165
        env:
          DEEPSEEK_API_KEY: ${{ secrets.DEEPSEEK_API_KEY }}
        run: >-
          exec dsr batch tasks.yaml --resume --budget 10 --allow-loopback
          --junit "$RUNNER_TEMP/report/junit.xml" --html "$RUNNER_TEMP/report/report.html"
      - name: Push what passed
        if: ${{ !cancelled() }}
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          git -c credential.helper='!gh auth git-credential' push origin 'refs/heads/dsr/*:refs/heads/dsr/*'
      - name: Drop old runs from the cache
        if: always()
        run: dsr clean --older-than 168h --force
      - uses: actions/cache/save@v4
        if: always()
        with:
          path: ~/.local/state/dsr
          key: dsr-${{ github.run_id }}-${{ github.run_attempt }}
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: dsr-report
          path: ${{ runner.temp }}/report
