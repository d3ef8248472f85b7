package report

import (
	"cmp"
	"slices"
	"time"

	"dsr/orchestrator"
	"dsr/tiers"
)

// node is a task, with the state that folding its events needs.
type node struct {
	Task
	parent   *node
	children []*node
	step     orchestrator.Step
	// round is the step in which the last attempt last worked.
	round int
	// answered says that some request of the task's has had a reply.
	answered bool
	// snapshot holds a shared workspace's files before the task changed any.
	snapshot string
	conflict *orchestrator.Failure
	// broken says why its check fails on a result that was rebuilt.
	broken *orchestrator.Failure
	// brokenAlone says why it fails on the branch, which lacks the user's uncommitted work.
	brokenAlone *orchestrator.Failure
	// merged holds the files that the task had changed in a worktree when it last passed.
	merged []string
}

func (n *node) apply(e orchestrator.Event) {
	switch e.Kind {
	case orchestrator.KindStep:
		if e.Step != nil {
			n.begin(*e.Step)
		}
	case orchestrator.KindFollowUp:
		n.reopen()
	case orchestrator.KindRouted:
		n.reopen()
		n.Score, n.Reasons = e.Score, e.Why
		n.Prompt = cmp.Or(n.Prompt, Headline(e.Text, promptWidth))
		n.Tier, n.Mode = cmp.Or(n.Tier, e.Tier), cmp.Or(n.Mode, string(e.Mode))
		// A conversation that goes on may be routed anew.
		if attempt := n.attempt(); attempt != nil && attempt.Open() && n.round == n.step.Round {
			attempt.Tier, attempt.Asked = e.Tier, cmp.Or(RouteOf(e), attempt.Asked)
		}
	case orchestrator.KindWorkspace:
		n.snapshot = cmp.Or(e.Snapshot, n.snapshot)
	case orchestrator.KindAttempt:
		n.openAttempt(e)
	case orchestrator.KindMessage:
		if attempt := n.attempt(); attempt != nil && e.Route != (tiers.Route{}) {
			n.reopen()
			attempt.Route, attempt.Verdict = newRoute(e.Route, attempt.Asked), Verdict{Status: Running}
			attempt.Turns++
			n.Tier, n.Route, n.answered = attempt.Tier, attempt.Route, true
		}
	case orchestrator.KindCall:
		n.countCorrected(e)
	case orchestrator.KindVerdict:
		n.Decision = e.Review
	case orchestrator.KindMode:
		n.Mode = string(e.Mode)
	case orchestrator.KindRefused:
		n.Refusals = appendNote(n.Refusals, e.Text)
	case orchestrator.KindWarning:
		n.Warnings = appendNote(n.Warnings, e.Text)
	case orchestrator.KindOutcome:
		if e.Outcome != nil {
			n.conclude(*e.Outcome)
		}
	case orchestrator.KindDone:
		n.end(e.Status, e.Failure)
	}
}

// RouteOf returns the route that an event names, or that its ladder starts on.
func RouteOf(e orchestrator.Event) tiers.Route {
	if len(e.Ladder) > 0 && len(e.Ladder[0].Routes) > 0 {
		return e.Ladder[0].Routes[0]
	}
	return e.Route
}

// account charges an event of the task's, or of one of its children, to it.
func (n *node) account(e orchestrator.Event, opened time.Time) {
	n.extend(e.Time, opened)
	attempt := n.attempt()
	if attempt != nil && (attempt.Open() || e.Kind == orchestrator.KindOutcome && n.round == n.step.Round) {
		attempt.extend(e.Time, opened)
	}
	if e.Usage != nil {
		n.Usage.Add(*e.Usage)
		if attempt != nil {
			attempt.Usage.Add(*e.Usage)
		}
	}
}

func (n *node) attempt() *Attempt {
	if len(n.Attempts) == 0 {
		return nil
	}
	return &n.Attempts[len(n.Attempts)-1]
}

func (n *node) reopen() { n.Verdict, n.ErrorOutput, n.AsOnBase = Verdict{Status: Running}, "", false }

// begin starts a round. After a resume it may be one that was announced before.
func (n *node) begin(step orchestrator.Step) {
	n.reopen()
	if step.Action == orchestrator.Mend && step.Round != n.step.Round {
		n.Mends++
	}
	n.step = step
	if n.Candidate > 0 {
		n.parent.reopen()
	}
	attempt := n.attempt()
	switch {
	case attempt == nil:
	case step.Round == n.round:
		attempt.Verdict = Verdict{Status: Running}
	case step.Action.Continues():
		attempt.Verdict, n.round = Verdict{Status: Running}, step.Round
		if step.Action == orchestrator.Repair {
			attempt.Repairs++
		}
	}
}

func (n *node) openAttempt(e orchestrator.Event) {
	switch last := n.attempt(); {
	case last == nil:
	case n.step.Action == orchestrator.Redo && last.Status == orchestrator.Passed,
		n.step.Action == orchestrator.Mend && last.Open(): // Its conversation was not at hand.
		broke := orchestrator.Failf(orchestrator.CauseMerged, "passed alone, but not on the merged tree")
		last.Verdict, n.conflict = newVerdict(orchestrator.Failed, cmp.Or(n.conflict, broke)), nil
	case last.Open():
		last.Verdict = interrupted()
	}
	route := newRoute(e.Route, e.Route)
	n.Attempts = append(n.Attempts, Attempt{
		Tier: e.Tier, Route: route, Mode: string(e.Mode), Verdict: Verdict{Status: Running},
		Action: cmp.Or(n.step.Action, orchestrator.Begin),
	})
	n.round, n.Mode = n.step.Round, string(e.Mode)
	if !n.answered {
		n.Tier, n.Route = e.Tier, route
	}
}

func (n *node) conclude(outcome orchestrator.Outcome) {
	n.Answer, n.Output, n.Verified = outcome.Answer, outcome.Output, outcome.Verified
	n.Ref, n.Reused = outcome.Ref, outcome.Reused
	n.Evidence, n.Unchanged = outcome.Evidence, outcome.Unchanged
	n.Review, n.Unverified = outcome.Review, outcome.Unverified
	if outcome.Evidence == "" && outcome.Verified {
		n.Evidence = orchestrator.EvidencePassing
	}
	if outcome.Choice != nil {
		n.adopt(outcome.Choice)
	}
	if n.Trial != nil {
		n.Trial = new(*n.Trial) // Earlier results hold the old one.
		n.Trial.Resolved = outcome.Resolved
		n.Trial.AsOnBase = outcome.Failure != nil && outcome.Failure.AsOnBase
	}
	if outcome.Verified {
		n.broken = nil
	}
	if n.merged == nil {
		n.From, n.Work, n.Files = cmp.Or(n.snapshot, n.step.From), outcome.Work, outcome.Files
	} else { // a follow-up adds to what is merged
		files := slices.Concat(n.merged, outcome.Files)
		slices.Sort(files)
		n.Work, n.Files = cmp.Or(outcome.Work, n.Work), slices.Compact(files)
	}
	attempt := n.attempt()
	if attempt == nil || n.round != n.step.Round {
		return // The round ended before a conversation opened.
	}
	attempt.Verdict = newVerdict(statusOf(outcome.Failure), outcome.Failure)
	if attempt.Cause == orchestrator.CauseRoute {
		n.Tier, n.Route = attempt.Tier, attempt.Route // It was sent, though nothing answered.
	}
}

func (n *node) end(status orchestrator.Status, failure *orchestrator.Failure) {
	n.Verdict = newVerdict(status, failure)
	if status == orchestrator.Passed && n.snapshot == "" && n.Work != "" && n.Candidate == 0 {
		n.merged = n.Files
	}
	if failure != nil {
		n.ErrorOutput, n.AsOnBase = excerpt(failure.Output, outputLimit), failure.AsOnBase
	}
	attempt := n.attempt()
	if attempt == nil {
		return
	}
	failedToMerge := status == orchestrator.Failed && attempt.Status == orchestrator.Passed
	if attempt.Open() || failedToMerge {
		attempt.Verdict = n.Verdict
	}
}

func statusOf(failure *orchestrator.Failure) orchestrator.Status {
	if failure == nil {
		return orchestrator.Passed
	}
	return failure.Cause.Status()
}

func interrupted() Verdict {
	return Verdict{orchestrator.Cancelled, orchestrator.CauseInterrupted, new("stopped before it could finish")}
}
