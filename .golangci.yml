version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - gocheckcompilerdirectives
    - lll
    - misspell
    - nolintlint
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    errcheck:
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
        # These record a fault, and return it only so that it can be given a hint.
        - (*dsr/internal/yamlfile.File).Errorf
        - (*dsr/internal/config.Loaded).faultf
        - (*dsr/internal/taskfile.schemaCheck).faultf
    lll:
      line-length: 120
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    rules:
      - linters: [errcheck]
        source: '^\s*defer .*\.Close\(\)'
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
