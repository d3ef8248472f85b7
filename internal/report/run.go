package report

import (
	"cmp"
	"maps"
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
	partial bool // the latest merge is not yet the run's result
	result  Result
	roots   []*node
	nodes   map[string]*node
	// opened is when the process that wrote the latest event took the run up.
	opened time.Time
	// origin is the first base, which a step without a From starts at.
	origin string
	// unanswered holds, by agent, what its request under way would count as.
	unanswered map[string]float64
}

// New returns the fold of no events.
func New() *Run {
	return &Run{result: Result{Version: Version, Verdict: Verdict{Status: Running}}, nodes: map[string]*node{},
		unanswered: map[string]float64{}}
}

// Apply folds in the next event.
func (r *Run) Apply(e orchestrator.Event) {
	switch e.Kind {
	case orchestrator.KindStarted, orchestrator.KindResumed, orchestrator.KindFollowUp:
		r.reopen(e.Time)
	}
	if r.result.Open() { // applying and undoing come after the end
		r.result.extend(e.Time, r.opened)
	}
	if e.Usage != nil {
		r.result.Usage.Add(*e.Usage)
		delete(r.unanswered, e.Task)
	}
	if e.Kind == orchestrator.KindRequest {
		r.unanswered[e.Task] += e.Reserved
	}
	if e.Task == "" {
		r.applyToRun(e)
		return
	}
	n := r.node(e.Task)
	if e.Kind == orchestrator.KindUnverified { // the task has ended, and takes no more time
		n.brokenAlone = e.Failure
		return
	}
	n.apply(e)
	neverRan := e.Kind == orchestrator.KindDone && n.Started.IsZero()
	isCommand := e.Kind == orchestrator.KindCommand || e.Kind == orchestrator.KindExited
	checkedAgain := isCommand && !n.Open() // for another task's merge
	if neverRan || checkedAgain {
		return
	}
	for ; n != nil; n = n.parent {
		n.account(e, r.opened)
	}
}

func (r *Run) reopen(now time.Time) {
	r.opened = now
	r.result.Verdict, r.result.ExitCode = Verdict{Status: Running}, nil
	if last := r.result.Ended; !last.IsZero() {
		r.result.Pauses = append(r.result.Pauses, Span{last, now, now.Sub(last).Seconds()})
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
		result.Commit, result.Base = cmp.Or(result.Commit, e.Commit), cmp.Or(result.Base, e.Snapshot)
		r.origin = cmp.Or(r.origin, e.Snapshot)
	case orchestrator.KindBranch:
		r.branched(e)
	case orchestrator.KindRebuilt:
		r.rebuilt(e.Rebuild)
	case orchestrator.KindMerge:
		r.partial = e.Merge != nil && e.Merge.Partial
	case orchestrator.KindMerged:
		r.merged(e.Merged)
	case orchestrator.KindWarning, orchestrator.KindRefused:
		result.Warnings = appendNote(result.Warnings, e.Text)
	case orchestrator.KindFinished:
		result.Verdict, result.ExitCode = newVerdict(e.Status, e.Failure), e.ExitCode
		result.Branch, result.NoBranch, result.Tip = e.Branch, e.Text, cmp.Or(e.Snapshot, result.Tip)
		r.checkedInPlace(e.Broken)
	}
}

func (r *Run) plan(plan *orchestrator.Plan) {
	r.result.Workspace = plan.Workspace
	for _, task := range plan.Tasks {
		n := r.node(task.ID)
		n.Prompt, n.Needs, n.HasCheck = Headline(task.Prompt, promptWidth), task.Needs, task.Verify != ""
		n.Trial = newTrial(task, plan.Evaluation)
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
	if merged.Failure == nil && !r.partial {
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
		n.Candidate = orchestrator.CandidateNumber(id)
		if n.Candidate > 0 {
			n.Prompt, n.HasCheck = n.parent.Prompt, n.parent.HasCheck
		}
	} else {
		r.roots = append(r.roots, n)
	}
	return n
}

// Result returns the run as it stands. Later events do not change it.
func (r *Run) Result() *Result { return r.snapshot(!r.result.Open()) }

// Final is [Run.Result] for a run that will have no more events: whatever has
// not ended was cut off.
func (r *Run) Final() *Result { return r.snapshot(true) }

func (r *Run) snapshot(over bool) *Result {
	result := r.result
	if over && result.Open() {
		result.Verdict = interrupted()
	}
	result.round()
	result.Warnings, result.Tasks = list(result.Warnings), r.tasks(r.roots, over)
	if over && len(r.unanswered) > 0 {
		r.addUnanswered(&result)
	}
	result.Evaluation = result.evaluate()
	return &result
}

// addUnanswered counts the requests that a kill cut off, which no event has booked yet.
func (r *Run) addUnanswered(result *Result) {
	costs := map[string]float64{}
	for _, agent := range slices.Sorted(maps.Keys(r.unanswered)) {
		result.Usage.Add(orchestrator.Usage{CostUSD: r.unanswered[agent], Estimated: true})
		for id := agent; id != ""; id = orchestrator.ParentOf(id) {
			costs[id] += r.unanswered[agent]
		}
	}
	for task := range result.All() {
		if cost, ok := costs[task.ID]; ok {
			task.Usage.Add(orchestrator.Usage{CostUSD: cost, Estimated: true})
		}
	}
}

func (r *Run) tasks(nodes []*node, over bool) []*Task {
	tasks := make([]*Task, len(nodes))
	for i, n := range nodes {
		task := n.Task
		if over && task.Open() {
			task.Verdict = interrupted()
		}
		if task.Status != orchestrator.Passed {
			task.Verified, task.Unchanged, task.Unverified, task.Evidence = false, false, "", ""
		} else if task.Candidate == 0 && task.Trial == nil { // Their work is on no branch.
			task.Ref = ""
		}
		task.Evidence = cmp.Or(task.Evidence, orchestrator.EvidenceNone)
		if broken := cmp.Or(n.broken, n.brokenAlone); broken != nil {
			task.unverify(broken, r.result.Workspace)
		}
		if task.Work != "" {
			task.From = cmp.Or(task.From, r.origin)
		} else {
			task.From = ""
		}
		task.Attempts = append([]Attempt{}, task.Attempts...)
		for i := range task.Attempts {
			attempt := &task.Attempts[i]
			attempt.round()
			if attempt.Open() && !task.Open() {
				attempt.Verdict = interrupted()
			}
		}
		task.round()
		task.Reasons, task.Files = list(task.Reasons), list(task.Files)
		task.Refusals, task.Warnings = list(task.Refusals), list(task.Warnings)
		task.Children = r.tasks(n.children, !task.Open())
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

// appendNote adds a line to a list, unless it is empty or among the latest there.
func appendNote(notes []string, line string) []string {
	if line == "" || slices.Contains(notes[max(len(notes)-32, 0):], line) {
		return notes
	}
	return append(notes, line)
}

// Headline returns the start of s as one plain line of at most width columns.
// It takes no longer for a huge s.
func Headline(s string, width int) string {
	s = strings.TrimSpace(s)
	if most := 16 * width; len(s) > most {
		s = strings.ToValidUTF8(s[:most], "") + "…"
	}
	return text.Line(s, width)
}
