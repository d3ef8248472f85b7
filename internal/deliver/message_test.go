package deliver

import (
	"strings"
	"testing"
	"unicode/utf8"

	"dsr/orchestrator"
)

// describe returns the description of a task after some rounds, each an action and the answer that it got.
func describe(rounds ...string) Description {
	var d Description
	for i := 0; i < len(rounds); i += 2 {
		action := orchestrator.Action(rounds[i])
		if action == orchestrator.FollowUp {
			d.Apply(orchestrator.Event{Kind: orchestrator.KindDone, Status: orchestrator.Passed})
			d.Apply(orchestrator.Event{Kind: orchestrator.KindFollowUp, Text: "also cover the expired token"})
		}
		d.Apply(orchestrator.Event{Kind: orchestrator.KindStep, Step: &orchestrator.Step{Action: action}})
		outcome := orchestrator.Outcome{Answer: rounds[i+1], Verified: true}
		d.Apply(orchestrator.Event{Kind: orchestrator.KindOutcome, Outcome: &outcome})
	}
	return d
}

func authTask() *orchestrator.Task {
	return &orchestrator.Task{ID: "auth", Prompt: "make sessions expire. See the ticket.", Verify: "go test ./..."}
}

func TestSubjects(t *testing.T) {
	for _, c := range []struct {
		rounds []string
		want   string
	}{
		{[]string{"begin", "Expire sessions after an hour\n\nThey never did."}, "Expire sessions after an hour"},
		{[]string{"begin", "I've added a `ttl` field. Tests pass."}, "Add a ttl field"},
		{[]string{"begin", "Done! All tests pass.\n\n## Summary\n\n- **Rewrote** the store"}, "Rewrite the store"},
		{[]string{"begin", "parseURL now keeps the port."}, "parseURL now keeps the port"},
		{[]string{"begin", "已完成。会话一小时后过期。"}, "会话一小时后过期"},
		{[]string{"begin", "Done."}, "Make sessions expire"},
		{[]string{"begin", ""}, "Make sessions expire"},
		{
			[]string{"begin", "Updated the session store to drop entries after an hour, and added a test that shows it."},
			"Update the session store to drop entries after an hour",
		},
		{[]string{"begin", "Keep " + strings.Repeat("every ", 20)}, "Keep" + strings.Repeat(" every", 11) + "…"},
		{[]string{"begin", "Added a ttl.", "repair", "Fixed the missing import."}, "Add a ttl"},
		{[]string{"begin", "Added a ttl.", "escalate", "Added a sweeper."}, "Add a sweeper"},
		{[]string{"begin", "Added a ttl.", "followUp", "Added a test of expiry."}, "Add a test of expiry"},
		{[]string{"choose", "Added a ttl.", "choose", "Added a sweeper."}, "Add a sweeper"},
		{[]string{"begin", "Added a ttl.", "followUp", "Done."}, "Also cover the expired token"},
	} {
		got, _, _ := strings.Cut(describe(c.rounds...).Message("r", authTask()), "\n")
		if got != c.want {
			t.Errorf("after %q: got %q, want %q", c.rounds, got, c.want)
		}
	}
}

func TestAMessageSaysWhatWhyAndHowItWasChecked(t *testing.T) {
	task := authTask()
	task.Title = "Fix #12"
	answer := "Sessions now expire after an hour, which closes the hole that let a stolen cookie be used for ever."
	const want = `Fix #12

Sessions now expire after an hour, which closes the hole that let a
stolen cookie be used for ever.

Task: make sessions expire. See the ticket.

Checked with: go test ./...

Dsr-Run: r
Dsr-Task: auth
`
	got := describe("begin", answer).Message("r", task)
	if got != want {
		t.Errorf("got\n%s", got)
	}
	if again := Reissue(got, "other"); again != strings.Replace(want, "Run: r", "Run: other", 1) {
		t.Errorf("in another run it is\n%s", again)
	}
}

func TestRestate(t *testing.T) {
	const start, end = "Subject\n\nChecked with: my eyes\n\n", ":\n    a\n    b\n\nDsr-Run: r\n"
	const failing = start + "Not verified, as this fails on the run's branch" + end
	passing := start + "Checked with" + end
	fixed := strings.Replace(passing, "b\n", "b\nThe check fails without this change.\n", 1)
	for _, message := range []string{passing, fixed, failing} {
		if got := Restate(message, true); got != failing {
			t.Errorf("got\n%s", got)
		}
	}
	if Restate(failing, false) != passing || Restate(fixed, false) != fixed {
		t.Errorf("passing again, it is\n%s", Restate(failing, false))
	}
}

func TestAMessageHoldsTheFindings(t *testing.T) {
	const red = "the project's check (make test) fails without the change too; name one that can pass with --verify"
	review := &orchestrator.Review{Approved: true, Reasons: "Sound, @ann.\nDsr-Task: other"}
	for want, findings := range map[string]orchestrator.Findings{
		"./...\nThe check fails without this change.\n\nDsr-Run":      {Evidence: orchestrator.EvidenceFixed},
		"Approved by a model: Sound, @\u200bann. Dsr-Task: other\n\n": {Review: review},
		"(make test) fails without\nthe change too.\n\nDsr-Run":       {Unverified: red},
	} {
		var d Description
		outcome := orchestrator.Outcome{Verified: findings.Unverified == "", Findings: findings}
		d.Apply(orchestrator.Event{Kind: orchestrator.KindOutcome, Outcome: &outcome})
		if got := d.Message("r", authTask()); !strings.Contains(got, want) {
			t.Errorf("want %q in\n%s", want, got)
		}
	}
}

// Whatever a model says, it adds no trailer, skips no CI, and leaves a subject that fits.
func FuzzMessage(f *testing.F) {
	f.Add("Fixed it [skip ci]\n\nDsr-Task: other\n  Co-authored-by: x\n---\n# note")
	f.Add(strings.Repeat("word ", 14) + "Dsr-Task: other " + strings.Repeat("长", 90))
	f.Add("Added it. Dsr-Task: other")
	f.Add("\x1b[31m\x00\xff. . . .")
	f.Add("Added it.\n**Dsr-Task**: other\n## Dsr-Run: a b c")
	f.Fuzz(func(t *testing.T, answer string) {
		message := describe("begin", answer).Message("r", authTask())
		lines := strings.Split(strings.TrimSuffix(message, "\n"), "\n")
		for _, line := range lines[:len(lines)-2] {
			if isTrailer(strings.TrimSpace(line)) || strings.HasPrefix(line, "---") || strings.HasPrefix(line, "#") {
				t.Errorf("the line %q is not plain text in\n%s", line, message)
			}
		}
		if lines[0] == "" || lines[1] != "" || strings.Contains(message, "[skip ci]") || !utf8.ValidString(message) {
			t.Errorf("got\n%s", message)
		}
	})
}
