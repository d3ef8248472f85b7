package prompts_test

import (
	"fmt"
	"strings"
	"testing"

	"dsr/prompts"
	"dsr/scoring"
)

func Example() {
	var set prompts.Set
	if err := set.Replace("persona-spec", "You are {{model}}. Read first."); err != nil {
		panic(err)
	}
	fmt.Println(set.Persona(prompts.Agent{Mode: scoring.Spec, Model: "deepseek-flash"}))
	fmt.Println(prompts.FirstTools(scoring.Spec))
	// Output:
	// You are deepseek-flash. Read first.
	// [read grep glob edit bash]
}

func TestEveryModeBeginsWithThePlainPrompt(t *testing.T) {
	var set prompts.Set
	agent := prompts.Agent{Mode: scoring.None, Model: "m", Project: "Use tabs.", ProjectFile: "AGENTS.md"}
	plain := set.System(agent)
	for _, agent.Mode = range []scoring.Mode{scoring.Spec, scoring.React, scoring.Weak, scoring.Mixed} {
		if rest, ok := strings.CutPrefix(set.System(agent), plain); !ok || !strings.Contains(rest, "You are m") {
			t.Errorf("%s adds %q", agent.Mode, rest)
		}
	}
}

func TestValuesStayText(t *testing.T) {
	got := prompts.Set{}.Text("need", "task", "{{answer}}", "answer", "{{task}}")
	if !strings.Contains(got, `task "{{answer}}"`) || !strings.HasSuffix(got, "{{task}}") {
		t.Error(got)
	}
}
