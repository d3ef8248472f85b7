#!/usr/bin/env bash
# The steps of action.yml, each named by the first argument. Inputs arrive in
# INPUT_* variables, so that their text is never read as shell code.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
bin=$RUNNER_TEMP/dsr/bin
incoming=$RUNNER_TEMP/dsr/in
outgoing=$RUNNER_TEMP/dsr/out

fail() {
  echo "::error title=dsr::$*"
  exit 2
}

output() { echo "$1=$2" >>"$GITHUB_OUTPUT"; }

# The cache's key follows the source, since a tag or a branch may move.
step_source() {
  local digest
  digest=$(cd "$root" && find . -name .git -prune -o -type f -print | LC_ALL=C sort |
    tr '\n' '\0' | xargs -0 git hash-object --no-filters | git hash-object --stdin)
  output key "dsr-bin-$RUNNER_OS-$RUNNER_ARCH-$digest"
  output bin "$bin"
  if command -v go >/dev/null; then output has-go true; fi
  rm -rf "$incoming" "$outgoing" # A job may use the action more than once.
}

step_install() {
  if [[ ! -x $bin/dsr ]]; then
    GOTOOLCHAIN=auto GOFLAGS='' GOWORK=off CGO_ENABLED=0 go build -C "$root" -buildvcs=false -o "$bin/dsr" ./cmd/dsr
  fi
  echo "$bin" >>"$GITHUB_PATH"
}

# Finds the workflow run that last uploaded the run. One of a fork's pull request may use any name, so it doesn't count.
step_find() {
  local run=${INPUT_RUN:-} pattern='[0-9]{8}-[0-9]{6}-[0-9a-z]{7}' workflow_run
  if [[ -z $run ]]; then
    run=$(jq -r '.pull_request.head.ref // .workflow_run.head_branch //
      (.issue.body // "" | capture("<!-- dsr run=(?<id>\\S+)").id) // ""' "$GITHUB_EVENT_PATH")
  fi
  [[ $run =~ $pattern ]] || fail "no run is named: set the input run"
  run=${BASH_REMATCH[0]}
  workflow_run=$(echo "Authorization: Bearer $INPUT_TOKEN" |
    curl --silent --show-error --fail --retry 3 --max-time 60 --header @- \
      "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/actions/artifacts?per_page=100&name=dsr-$run" |
    jq -r '.artifacts | map(select(.expired | not) | select(.workflow_run | .head_repository_id == .repository_id)) |
      max_by(.created_at).workflow_run.id // ""') ||
    fail "can't list artifacts: the job needs the permission actions: read"
  [[ -n $workflow_run ]] || fail "there is no artifact dsr-$run: it has expired, or the run was not made in Actions"
  output run "$run"
  output workflow-run "$workflow_run"
  output folder "$incoming"
}

step_run() {
  local task=${INPUT_TASK:-} file=${INPUT_FILE:-} pr=${INPUT_PR:-} token=${INPUT_TOKEN:-} command word
  local reports=(--junit "$outgoing/junit.xml" --html "$outgoing/report.html")
  unset INPUT_TASK INPUT_TOKEN
  mkdir -p "$incoming" "$outgoing"
  case ${task:+task}${file:+file}$pr in
    '') return ;;
    task)
      printf '%s' "$task" >"$incoming/task.txt"
      command=(run --file "$incoming/task.txt" --workspace worktree "${reports[@]}")
      ;;
    file) command=(batch "$file" "${reports[@]}") ;;
    open) command=(pr open "$INPUT_RUN") ;;
    revise) command=(pr revise "$INPUT_RUN" --no-push) ;;
    *) fail "set one of task, file and pr; pr is open or revise" ;;
  esac
  # xargs splits at spaces and heeds quotes, and expands nothing.
  printf '%s\n' "--json ${INPUT_ARGS:-}" | xargs printf '%s\0' >"$incoming/args" || fail "args has an unmatched quote"
  while IFS= read -r -d '' word; do
    command+=("$word")
  done <"$incoming/args"
  if [[ -n $pr ]]; then
    "$bin/dsr" import "$incoming/run.dsr"
    unset GH_ENTERPRISE_TOKEN GITHUB_ENTERPRISE_TOKEN # They would come first.
    export GH_TOKEN=$token
  fi
  # With exec, the signal that cancels a job reaches dsr, which saves its work.
  exec "$bin/dsr" "${command[@]}" >"$outgoing/result.json" </dev/null
}

step_export() {
  local run=${INPUT_RUN:-}
  [[ -f $outgoing/result.json ]] || return 0
  output result "$outgoing/result.json"
  [[ -n $run ]] || run=$(jq -r '.run // ""' "$outgoing/result.json")
  [[ -n $run ]] || return 0
  "$bin/dsr" export "$run" -o "$outgoing/run.dsr"
  output run "$run"
  output folder "$outgoing"
}

"step_$1"
