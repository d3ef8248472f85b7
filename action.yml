name: dsr
description: Install dsr, then run a task or a task file, or open or revise a run's pull requests.
inputs:
  task:
    description: The text of one task. It stays text, so it may come from an issue.
  file:
    description: The path of a task file.
  pr:
    description: >-
      "open" pushes an exported run and opens its pull requests. "revise" has agents answer their
      reviews, and pushes nothing.
  run:
    description: For pr, the run's id. By default it is that of the pull request in the event.
  args:
    description: More flags for dsr, quoted as in a shell. Nothing in them is expanded.
  token:
    description: For pr, the token that finds the run's artifact and calls GitHub.
    default: ${{ github.token }}
  artifact:
    description: Whether to upload the run as the artifact dsr-RUN. It holds the agents' transcripts.
    default: "true"
outputs:
  run:
    description: The run's id. It is empty if no run started.
    value: ${{ steps.export.outputs.run }}
  result:
    description: The path of what dsr wrote as JSON.
    value: ${{ steps.export.outputs.result }}
runs:
  using: composite
  steps:
    - id: source
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/scripts/action.sh" source
    - id: cache
      uses: actions/cache/restore@v4
      with:
        path: ${{ steps.source.outputs.bin }}
        key: ${{ steps.source.outputs.key }}
    # A Go that is there already stays, since the job's own checks may need that version.
    - if: steps.cache.outputs.cache-hit != 'true' && steps.source.outputs.has-go != 'true'
      uses: actions/setup-go@v6
      with:
        go-version: stable
        cache: false
    - shell: bash
      run: bash "$GITHUB_ACTION_PATH/scripts/action.sh" install
    - if: steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ steps.source.outputs.bin }}
        key: ${{ steps.source.outputs.key }}
    - id: find
      if: inputs.pr != ''
      shell: bash
      env:
        INPUT_RUN: ${{ inputs.run }}
        INPUT_TOKEN: ${{ inputs.token }}
      run: bash "$GITHUB_ACTION_PATH/scripts/action.sh" find
    - if: inputs.pr != ''
      uses: actions/download-artifact@v5
      with:
        name: dsr-${{ steps.find.outputs.run }}
        run-id: ${{ steps.find.outputs.workflow-run }}
        github-token: ${{ inputs.token }}
        path: ${{ steps.find.outputs.folder }}
    - shell: bash
      env:
        INPUT_TASK: ${{ inputs.task }}
        INPUT_FILE: ${{ inputs.file }}
        INPUT_PR: ${{ inputs.pr }}
        INPUT_RUN: ${{ steps.find.outputs.run }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_TOKEN: ${{ inputs.pr != '' && inputs.token || '' }}
      run: exec bash "$GITHUB_ACTION_PATH/scripts/action.sh" run
    - id: export
      if: always()
      shell: bash
      env:
        INPUT_RUN: ${{ steps.find.outputs.run }}
      run: bash "$GITHUB_ACTION_PATH/scripts/action.sh" export
    - if: always() && inputs.artifact == 'true' && steps.export.outputs.run != ''
      uses: actions/upload-artifact@v4
      with:
        name: dsr-${{ steps.export.outputs.run }}
        path: ${{ steps.export.outputs.folder }}
        overwrite: true
