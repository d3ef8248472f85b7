package main

import (
	"fmt"
	"os"
	"testing"

	"dsr/internal/scripted"
	"dsr/internal/testenv"
)

func TestAWorkerRunsAnOutsideAgentWithinTheBudget(t *testing.T) {
	t.Parallel()
	claude := testenv.Agent(t, "@anthropic-ai/claude-code-linux-*/claude")
	r := newCluster(t, sharedServer(t), `
key: `+scripted.Key("deepseek")+`
usage: {input: 1000, output: 100}
conversations:
  - provider: anthropic
    turns:
      - calls: [Bash: {command: touch wrong}]
      - text: Done.
      - {expect: test -f right, calls: [Bash: {command: mv wrong right}]}
      - text: Mended.
`, `[{id: a, prompt: make the file, verify: test -f right}]`)
	const config = "{model: claude-code/sonnet, providers: {claude-code: {command: %q, baseURL: %q, apiKeyEnv: %s}}}"
	for _, machine := range []string{"one", "submitter"} {
		r.sh(machine, "true")
		settings := fmt.Appendf(nil, config, claude, r.model.URL("anthropic"), "DEEPSEEK_API_KEY")
		ok(t, os.WriteFile(r.path(machine, ".config/dsr/config.yaml"), settings, 0o600))
	}
	r.worker("one")
	task := r.submit("--budget", "5").exits(0).result().Tasks[0]
	if !task.Verified || task.Answer != "Mended." || task.Usage.InputTokens != 4000 || task.Usage.Unpriced {
		t.Errorf("got %+v", task)
	}
}
