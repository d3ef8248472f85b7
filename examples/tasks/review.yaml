# A review that changes nothing and answers in JSON. Read the findings with
#   dsr batch review.yaml --workspace shared --json | jq '.tasks[].output.findings[]'
defaults:
  agent: reviewer
  readOnly: true
  schema:
    type: object
    required: [findings]
    additionalProperties: false
    properties:
      findings:
        type: array
        items:
          type: object
          required: [file, line, severity, problem]
          properties:
            file: {type: string}
            line: {type: integer}
            severity: {enum: [low, medium, high]}
            problem: {type: string}
tasks:
  - id: review
    each: [error handling, input validation]
    prompt: Review this project for faults in {{item}}. Report only what you can point to.
