package report

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"dsr/internal/text"
	"dsr/orchestrator"
	"dsr/tiers"
)

const (
	promptWidth = 160
	outputLimit = 4 << 10
)

// Run is the fold of a run's events. It keeps no transcript, so it grows with
// the number of tasks alone. It is not safe for concurrent use.
type Run struct {
	result Result
	roots  []*node
	nodes  map[string]*node
	// opened is when the process that wrote the latest event took the run up.
	opened time.Time
}

// node is a task with what its fold needs besides.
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
}

// New returns the fold of no events.
func New() *Run {
	return &Run{result: Result{Version: Version, Verdict: Verdict{Status: Running}}, nodes: map[string]*node{}}
}

// Apply folds in the next event.
func (r *Run) Apply(e orchestrator.Event) {
	if e.Kind == orchestrator.KindStarted || e.Kind == orchestrator.KindResumed || e.Kind == orchestrator.KindFollowUp {
		r.opened, r.result.Verdict, r.result.ExitCode = e.Time, Verdict{Status: Running}, nil
		if last := r.result.Ended; !last.IsZero() {
			r.result.Pauses = append(r.result.Pauses, Span{last, e.Time, e.Time.Sub(last).Seconds()})
		}
	}
	r.result.extend(e.Time, r.opened)
	if e.Usage != nil {
		r.result.Usage.Add(*e.Usage)
	}
	if e.Task == "" {
		r.applyToRun(e)
		return
	}
	n := r.node(e.Task)
	n.apply(e)
	if n.Started.IsZero() && e.Kind == orchestrator.KindDone {
		return // It never ran, so it took no time.
	}
	for ; n != nil; n = n.parent {
		n.account(e, r.opened)
	}
}

func (r *Run) applyToRun(e orchestrator.Event) {
	result := &r.result
	switch e.Kind {
	case orchestrator.KindStarted, orchestrator.KindResumed:
		if info := e.Run; info != nil {
			result.Run, result.Command = cmp.Or(result.Run, info.ID), cmp.Or(result.Command, info.Command)
			result.Dir, result.Shard = cmp.Or(result.Dir, info.Dir), cmp.Or(result.Shard, info.Shard)
			result.Budget = info.Budget
		}
		if e.Plan != nil {
			r.plan(e.Plan)
		}
	case orchestrator.KindBase:
		result.Commit, result.Base = e.Commit, e.Snapshot
	case orchestrator.KindMerged:
		r.merged(e.Merged)
	case orchestrator.KindWarning, orchestrator.KindRefused:
		result.Warnings = note(result.Warnings, e.Text)
	case orchestrator.KindFinished:
		result.Verdict, result.ExitCode = newVerdict(e.Status, e.Failure), e.ExitCode
		result.Branch, result.Tip = e.Branch, cmp.Or(e.Snapshot, result.Tip)
		result.Warnings = note(result.Warnings, e.Text)
	}
}

func (r *Run) plan(plan *orchestrator.Plan) {
	r.result.Workspace = plan.Workspace
	for _, task := range plan.Tasks {
		n := r.node(task.ID)
		n.Prompt, n.Needs, n.HasCheck = headline(task.Prompt), task.Needs, task.Verify != ""
		switch {
		case task.Tier != "" || task.Pin != tiers.Route{}:
			n.Start = Pinned
		case n.HasCheck && task.Start == orchestrator.Cheapest:
			n.Start = orchestrator.Cheapest
		default:
			n.Start = orchestrator.Scored
		}
	}
}

func (r *Run) merged(merged *orchestrator.Merged) {
	if merged == nil {
		return
	}
	if merged.Failure == nil {
		r.result.Tip = cmp.Or(merged.Tip, r.result.Tip)
	}
	for id, conflict := range merged.Conflicts {
		if n := r.nodes[id]; n != nil {
			n.conflict = conflict
		}
	}
}

// node returns a task's node, adding it under its parent if it is new.
func (r *Run) node(id string) *node {
	n := r.nodes[id]
	if n != nil {
		return n
	}
	n = &node{Task: Task{ID: id, Verdict: Verdict{Status: Pending}}}
	r.nodes[id] = n
	if slash := strings.LastIndexByte(id, '/'); slash > 0 {
		n.parent = r.node(id[:slash])
		n.parent.children = append(n.parent.children, n)
	} else {
		r.roots = append(r.roots, n)
	}
	return n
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
		n.Score, n.Reasons, n.Prompt = e.Score, e.Why, cmp.Or(n.Prompt, headline(e.Text))
		n.Tier, n.Mode = cmp.Or(n.Tier, e.Tier), cmp.Or(n.Mode, e.Mode)
		// A conversation that goes on may be routed anew.
		if attempt := n.attempt(); attempt != nil && attempt.open() && n.round == n.step.Round {
			attempt.Tier = e.Tier
			if len(e.Ladder) > 0 && len(e.Ladder[0].Routes) > 0 {
				attempt.Asked = e.Ladder[0].Routes[0]
			}
		}
	case orchestrator.KindWorkspace:
		n.snapshot = cmp.Or(n.snapshot, e.Snapshot)
	case orchestrator.KindAttempt:
		n.openAttempt(e)
	case orchestrator.KindMessage:
		if attempt := n.attempt(); attempt != nil && e.Route != (tiers.Route{}) {
			n.reopen()
			attempt.Route, attempt.Verdict = newRoute(e.Route, attempt.Asked), Verdict{Status: Running}
			attempt.Turns++
			n.Tier, n.Route, n.answered = attempt.Tier, attempt.Route, true
		}
	case orchestrator.KindMode:
		n.Mode = e.Mode
	case orchestrator.KindRefused:
		n.Refusals = note(n.Refusals, e.Text)
	case orchestrator.KindWarning:
		n.Warnings = note(n.Warnings, e.Text)
	case orchestrator.KindOutcome:
		if e.Outcome != nil {
			n.conclude(*e.Outcome)
		}
	case orchestrator.KindDone:
		n.end(e.Status, e.Failure)
	}
}

// account charges an event of the task's, or of one of its children, to it.
func (n *node) account(e orchestrator.Event, opened time.Time) {
	n.extend(e.Time, opened)
	attempt := n.attempt()
	if attempt != nil && (attempt.open() || e.Kind == orchestrator.KindOutcome && n.round == n.step.Round) {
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

func (n *node) reopen() { n.Verdict, n.ErrorOutput = Verdict{Status: Running}, "" }

// begin starts a round. After a resume it may be one that was announced before.
func (n *node) begin(step orchestrator.Step) {
	n.reopen()
	n.step = step
	attempt := n.attempt()
	switch {
	case attempt == nil:
	case step.Round == n.round:
		attempt.Verdict = Verdict{Status: Running}
	case step.Action == orchestrator.Repair || step.Action == orchestrator.FollowUp:
		attempt.Verdict, n.round = Verdict{Status: Running}, step.Round
		if step.Action == orchestrator.Repair {
			attempt.Repairs++
		}
	case step.Action == orchestrator.Redo && attempt.Status == orchestrator.Passed:
		broke := &orchestrator.Failure{Cause: orchestrator.CauseMerged, Message: "passed alone, but not on the merged tree"}
		attempt.Verdict, n.conflict = newVerdict(orchestrator.Failed, cmp.Or(n.conflict, broke)), nil
	}
}

func (n *node) openAttempt(e orchestrator.Event) {
	if last := n.attempt(); last != nil && last.open() {
		last.Verdict = interrupted()
	}
	route := newRoute(e.Route, e.Route)
	n.Attempts = append(n.Attempts, Attempt{
		Tier: e.Tier, Route: route, Mode: e.Mode, Verdict: Verdict{Status: Running},
		Action: cmp.Or(n.step.Action, orchestrator.Begin),
	})
	n.round, n.Mode = n.step.Round, e.Mode
	if !n.answered {
		n.Tier, n.Route = e.Tier, route
	}
}

func (n *node) conclude(outcome orchestrator.Outcome) {
	n.Answer, n.Output, n.Files, n.Verified = outcome.Answer, outcome.Output, outcome.Files, outcome.Verified
	n.Work, n.Ref, n.Reused = outcome.Work, outcome.Ref, outcome.Reused
	n.From = cmp.Or(n.snapshot, n.step.From)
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
	if failure != nil {
		n.ErrorOutput = text.Clip(failure.Output, outputLimit)
	}
	// An attempt that passed its own check may yet fail to merge.
	if attempt := n.attempt(); attempt != nil && (attempt.open() || status == orchestrator.Failed && attempt.Status == orchestrator.Passed) {
		attempt.Verdict = n.Verdict
	}
}

func statusOf(failure *orchestrator.Failure) orchestrator.Status {
	switch {
	case failure == nil:
		return orchestrator.Passed
	case failure.Cause == orchestrator.CauseInterrupted || failure.Cause == orchestrator.CauseFailFast:
		return orchestrator.Cancelled
	}
	return orchestrator.Failed
}

func interrupted() Verdict {
	return Verdict{orchestrator.Cancelled, orchestrator.CauseInterrupted, new("stopped before it could finish")}
}

// Result returns the run as it stands. Later events do not change it.
func (r *Run) Result() *Result { return r.snapshot(!r.result.open()) }

// Final is [Run.Result] for a run that will have no more events: whatever has
// not ended was cut off.
func (r *Run) Final() *Result { return r.snapshot(true) }

func (r *Run) snapshot(over bool) *Result {
	result := r.result
	if over && result.open() {
		result.Verdict = interrupted()
	}
	result.round()
	result.Warnings, result.Tasks = list(result.Warnings), r.tasks(r.roots, over)
	return &result
}

func (r *Run) tasks(nodes []*node, over bool) []*Task {
	tasks := make([]*Task, len(nodes))
	for i, n := range nodes {
		task := n.Task
		if over && task.open() {
			task.Verdict = interrupted()
		}
		if task.Status == orchestrator.Passed {
			task.Ref = ""
		} else {
			task.Verified = false
		}
		if task.Work != "" {
			task.From = cmp.Or(task.From, r.result.Base)
		} else {
			task.From = ""
		}
		task.Attempts = append([]Attempt{}, task.Attempts...)
		for i := range task.Attempts {
			attempt := &task.Attempts[i]
			if attempt.round(); attempt.open() && !task.open() {
				attempt.Verdict = interrupted()
			}
		}
		task.round()
		task.Reasons, task.Files = list(task.Reasons), list(task.Files)
		task.Refusals, task.Warnings = list(task.Refusals), list(task.Warnings)
		task.Children = r.tasks(n.children, !task.open())
		// Children start at once, so their events come in any order.
		slices.SortFunc(task.Children, func(a, b *Task) int {
			return cmp.Or(len(a.ID)-len(b.ID), strings.Compare(a.ID, b.ID))
		})
		tasks[i] = &task
	}
	return tasks
}

func (s *Span) round() { s.Seconds = math.Round(s.Seconds*1000) / 1000 }

// list makes an empty list "[]" in JSON, rather than null.
func list[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return slices.Clip(items)
}

// note adds a line to a list, unless it is empty or among the latest there.
func note(notes []string, line string) []string {
	if line == "" || slices.Contains(notes[max(len(notes)-32, 0):], line) {
		return notes
	}
	return append(notes, line)
}

func headline(prompt string) string { return Line(prompt, promptWidth) }
