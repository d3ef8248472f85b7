# Runs tasks.yaml on a schedule, and keeps what passed as a git bundle.
# Set the masked variable DEEPSEEK_API_KEY, and DSR_SOURCE to the git URL of dsr.
dsr:
  image: golang:1.26
  timeout: 3h
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule" || $CI_PIPELINE_SOURCE == "web"
  variables:
    GIT_STRATEGY: clone
  # GitLab caches only what is inside the project, so the state is moved out for the run.
  cache:
    key: dsr
    paths: [.dsr-state]
    when: always
  before_script:
    - git clone --depth 1 "$DSR_SOURCE" /tmp/dsr-source
    - go install -C /tmp/dsr-source ./cmd/dsr
    # The runner leaves its job token in the remote's URL, or in a file that the config includes.
    - git remote set-url origin "$CI_PROJECT_URL.git"
    - git config --unset-all include.path || true
    - if [ -d .dsr-state ]; then mv .dsr-state /tmp/dsr-state; fi
  script:
    - >-
      dsr batch tasks.yaml --resume --budget 10 --allow-loopback --state-dir /tmp/dsr-state
      --junit dsr-report/junit.xml --html dsr-report/report.html || status=$?
    - dsr clean --older-than 168h --force --state-dir /tmp/dsr-state
    - mv /tmp/dsr-state .dsr-state || true
    - if [ -n "$(git branch --list 'dsr/*')" ]; then git bundle create dsr-report/work.bundle --branches='dsr/*' ^HEAD; fi
    - exit "${status:-0}"
  artifacts:
    when: always
    paths: [dsr-report]
    reports:
      junit: dsr-report/junit.xml
