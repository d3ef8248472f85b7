package main

import (
	"slices"
	"strings"
	"testing"

	"dsr/internal/scripted"
	"dsr/internal/testenv/combined"
	"dsr/orchestrator"
)

func TestTheCombinedBatchRunsOnWorkersAndIsThenDroppedAndRebased(t *testing.T) {
	t.Parallel()
	r := newCluster(t, sharedServer(t), combined.Model, combined.Tasks)
	for _, machine := range []string{"submitter", "one", "two"} {
		r.sh(machine, "true")
		ok(t, combined.WriteConfig(r.path(machine, ".config"), strings.TrimSuffix(r.model.URL(""), "/")))
	}
	r.sh("submitter", combined.Start)
	r.worker("one", "-j", "2")
	r.worker("two", "-j", "2")
	check := func(p *process, want string, wantVerified int) {
		t.Helper()
		result := p.exits(0).result()
		if got := r.sh("submitter", combined.Describe(result.Branch)) + "\n"; got != want {
			t.Fatalf("the branch holds\n%swant\n%s", got, want)
		}
		if got := verified(result); len(got) != wantVerified {
			t.Fatalf("only %q are verified", got)
		}
		for id, file := range map[int]string{8: "pick", 9: "toss"} {
			task := result.Tasks[id]
			for _, candidate := range task.Candidates() {
				work := r.sh("submitter", "git show "+candidate.Ref+":"+file)
				won := strings.Contains(r.sh("submitter", "git show "+result.Branch+":"+file), work)
				if task.Choice.By != orchestrator.ByJudge || won != (candidate.ID == task.Choice.Candidate) {
					t.Errorf("%s is on the branch: %v, and the choice is %+v", candidate.ID, won, task.Choice)
				}
			}
		}
	}
	check(r.submit("--budget", "50"), combined.Merged, 10)
	check(r.dsr("submitter", "drop", "--task", "a", "--json"), combined.Dropped, 8)
	r.sh("submitter", combined.MoveOn)
	rebase := r.command("submitter", r.buildDsr(), "rebase", "--json")
	rebase.Env = append(rebase.Env, "DEEPSEEK_API_KEY="+scripted.Key("deepseek"))
	check(r.start(rebase), combined.Rebased, 8)
	if r.asked("draw lots", 3) != 1 {
		t.Error("the rebase did not go on with the winner's conversation")
	}
}

const candidateScript = `
usage: {input: 100, output: 1000}
conversations:
  - {match: Several agents, turns: [calls: [choose: {candidate: 1, reasons: It is luckier.}]]}
  - {match: draw lots, turns: [calls: [bash: {command: od -An -N8 -tu8 /dev/urandom > lot}], text: Done.]}
  - {match: start low, effort: low, turns: [calls: [bash: {command: touch junk}], {times: 2, text: Done.}]}
  - match: start low
    turns:
      - {hold: merged, expect: junk, calls: [bash: {command: echo high > list.txt}]}
      - text: Done.
      - {expect: conflicts with, calls: [bash: {command: echo first and high > list.txt}]}
      - text: Settled.
  - {match: come first, turns: [calls: [bash: {command: echo first > list.txt}], text: Done.]}
  - {match: never end, turns: [{times: 40, calls: [bash: {command: od -An -N8 -tu8 /dev/urandom}]}]}
`

func TestCandidatesEscalateAndTheWinnerIsMendedOnAnyWorker(t *testing.T) {
	t.Parallel()
	r := newCluster(t, sharedServer(t), candidateScript, `
- {id: first, prompt: come first}
- {id: climb, prompt: start low, tier: easy, candidates: 2, verify: grep -q high list.txt}`)
	r.worker("one", "-j", "2")
	r.worker("two", "-j", "1")
	run := r.submit()
	await(t, "a merge", func() bool {
		return slices.ContainsFunc(r.events("submitter"),
			func(e orchestrator.Event) bool { return e.Kind == orchestrator.KindMerged })
	})
	r.model.Release("merged")
	task := run.exits(0).result().Tasks[1]
	if !task.Verified || task.Answer != "Settled." || task.Mends != 1 || len(task.Attempts) != 2 {
		t.Errorf("got %+v", task)
	}
}

func TestCandidatesOnWorkersKeepToTheirTasksBudget(t *testing.T) {
	t.Parallel()
	r := newCluster(t, sharedServer(t), candidateScript, `[{prompt: never end, candidates: 3, budget: 0.02}]`)
	r.worker("one")
	task := r.submit().exits(orchestrator.ExitBudget).result().Tasks[0]
	if task.Cause != orchestrator.CauseTaskBudget || task.Usage.CostUSD > 0.02 || task.Usage.CostUSD < 0.01 {
		t.Errorf("it ended with the cause %q, and cost $%v", task.Cause, task.Usage.CostUSD)
	}
}

func TestAJudgeWaitsForALargerAllowance(t *testing.T) {
	t.Parallel()
	r := newCluster(t, sharedServer(t), candidateScript, `[{prompt: draw lots, tier: easy, candidates: 2}]`)
	r.worker("one")
	// A third of this pays for a request on the easy tier, but not for one of the judge's.
	choice := r.submit("--budget", "0.15").exits(0).result().Tasks[0].Choice
	starts := slices.DeleteFunc(r.events("submitter"), func(e orchestrator.Event) bool {
		return e.Kind != orchestrator.KindWorkspace || e.Task != "draw-lots/judge-1"
	})
	if choice.By != orchestrator.ByJudge || len(starts) != 2 {
		t.Errorf("got %+v, from a judge that started %d times", choice, len(starts))
	}
}
