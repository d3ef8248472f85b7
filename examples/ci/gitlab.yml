# Runs tasks.yaml on a schedule, and opens a merge request for each task that passed. In a pipeline
# that you start with DSR_RUN set to a run's id, it revises that run's merge requests instead.
#
# Set these variables:
#   DSR_SOURCE        the git URL of dsr
#   DEEPSEEK_API_KEY  masked
#   GITLAB_TOKEN      twice, masked: for the environment dsr-work with the scopes read_api and
#                     read_repository, and for dsr-publish with api and write_repository
#
# The newest 100 open issues with the label "dsr" are in issues.json, for tasks with each: {file: issues.json}.
.dsr:
  image: golang:1.26
  timeout: 3h
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule" || $CI_PIPELINE_SOURCE == "web" || $CI_PIPELINE_SOURCE == "trigger"
  variables:
    GIT_STRATEGY: clone
    GIT_DEPTH: "0"
    RUNS: $CI_API_V4_URL/projects/$CI_PROJECT_ID/packages/generic/dsr
  before_script:
    - apt-get update -q && apt-get install -qy jq
    - git clone --depth 1 "$DSR_SOURCE" /tmp/dsr-source
    - go install -C /tmp/dsr-source ./cmd/dsr
    # The runner leaves its job token in the remote's URL, or in a file that the config includes.
    - git remote set-url origin "$CI_PROJECT_URL.git"
    - git config --unset-all include.path || true

dsr-work:
  extends: .dsr
  environment: {name: dsr-work, action: access}
  # GitLab caches only what is inside the project, so the state is moved out for the run.
  cache:
    key: dsr
    paths: [.dsr-state]
    when: always
  # A job that its own timeout ends uploads nothing, so dsr is told to stop before that.
  script:
    - |
      status=0
      mkdir -p dsr-out
      if [ -n "${DSR_RUN:-}" ]; then
        curl -fsSL -H "JOB-TOKEN: $CI_JOB_TOKEN" -o dsr-out/run.dsr "$RUNS/$DSR_RUN/run.dsr"
        dsr import dsr-out/run.dsr
        timeout 165m dsr pr revise "$DSR_RUN" --no-push --allow-loopback || status=$?
        dsr export "$DSR_RUN" -o dsr-out/run.dsr
      else
        curl -fsS -H "PRIVATE-TOKEN: $GITLAB_TOKEN" \
          "$CI_API_V4_URL/projects/$CI_PROJECT_ID/issues?labels=dsr&state=opened&per_page=100" |
          jq 'map({iid, title, description})' > issues.json
        state=$(mktemp -d)/dsr
        if [ -d .dsr-state ]; then mv .dsr-state "$state"; fi
        timeout 165m dsr batch tasks.yaml --resume --budget 10 --allow-loopback --state-dir "$state" \
          --junit dsr-out/junit.xml --html dsr-out/report.html --json > dsr-out/result.json || status=$?
        DSR_RUN=$(jq -r '.run // ""' dsr-out/result.json)
        if [ -n "$DSR_RUN" ]; then dsr export "$DSR_RUN" -o dsr-out/run.dsr --state-dir "$state"; fi
        dsr clean --older-than 168h --force --state-dir "$state"
        if [ -d "$state" ]; then mv "$state" .dsr-state; fi
      fi
      echo "$DSR_RUN" > dsr-out/id
      exit "$status"
  artifacts:
    when: always
    paths: [dsr-out]
    reports:
      junit: dsr-out/junit.xml

# What passed is published even if some tasks failed. No agent runs here.
dsr-publish:
  extends: .dsr
  needs: [dsr-work]
  when: always
  environment: {name: dsr-publish, action: access}
  script:
    - |
      status=0
      run=$(cat dsr-out/id)
      dsr import dsr-out/run.dsr
      dsr pr open "$run" --each --allow-loopback || status=$?
      dsr export "$run" -o dsr-out/run.dsr
      curl -fsS -H "JOB-TOKEN: $CI_JOB_TOKEN" --upload-file dsr-out/run.dsr "$RUNS/$run/run.dsr"
      exit "$status"
