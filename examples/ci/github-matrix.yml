# Splits tasks.yaml over four runners, then reports the whole and merges it.
# Put the repository that holds dsr in place of OWNER/dsr, and set the secret DEEPSEEK_API_KEY.
name: dsr matrix
on:
  workflow_dispatch:
permissions:
  contents: read
jobs:
  shard:
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    env:
      SHARD: ${{ matrix.shard }}
      SHARDS: ${{ strategy.job-total }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: OWNER/dsr@main
      # Every shard is given the whole budget, and takes only its own part of it.
      - name: Run the shard
        env:
          DEEPSEEK_API_KEY: ${{ secrets.DEEPSEEK_API_KEY }}
        run: |
          mkdir "$RUNNER_TEMP/shards"
          exec dsr batch tasks.yaml --shard "$SHARD/$SHARDS" --budget 20 --allow-loopback --json > "$RUNNER_TEMP/shards/$SHARD.json"
      - name: Bundle its branch
        if: ${{ !cancelled() }}
        run: |
          if [ -n "$(git branch --list 'dsr/*')" ]; then
            git bundle create "$RUNNER_TEMP/shards/$SHARD.bundle" --branches='dsr/*' ^HEAD
          fi
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: shard-${{ matrix.shard }}
          path: ${{ runner.temp }}/shards
  whole:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: OWNER/dsr@main
      - uses: actions/download-artifact@v5
        with:
          pattern: shard-*
          merge-multiple: true
          path: ${{ runner.temp }}/shards
      - name: Merge the shards under the same checks
        run: |
          shopt -s nullglob
          for bundle in "$RUNNER_TEMP"/shards/*.bundle; do
            git fetch "$bundle" 'refs/heads/dsr/*:refs/remotes/shards/dsr/*'
          done
          dsr merge tasks.yaml "$RUNNER_TEMP"/shards/*.json --allow-loopback
      - name: Push what passed
        if: ${{ !cancelled() }}
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          git -c credential.helper='!gh auth git-credential' push origin 'refs/heads/dsr/*:refs/heads/dsr/*'
      - name: Report the whole
        if: ${{ !cancelled() }}
        run: >-
          dsr report "$RUNNER_TEMP"/shards/*.json
          --junit "$RUNNER_TEMP/report/junit.xml" --html "$RUNNER_TEMP/report/report.html"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: dsr-report
          path: ${{ runner.temp }}/report
