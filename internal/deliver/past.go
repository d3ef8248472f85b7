package deliver

import (
	"cmp"
	"slices"
	"time"

	"dsr/orchestrator"
)

// past is what a run's events say that it did to files.
type past struct {
	info  orchestrator.RunInfo
	plan  orchestrator.Plan
	state *orchestrator.State // nil until a valid plan has started
	// invalid says why the plan is not valid.
	invalid  error
	tasks    map[string]*taskPast
	finished bool
	merging  []orchestrator.Change
	// candidates holds the latest work of each, which is never merged under its own id.
	candidates map[string]*taskPast

	// origin is the checkout as the run found it. An empty From in a step means its snapshot.
	origin    orchestrator.Point
	baseEvent orchestrator.Event
	// base is where the branch starts. head is the end of the branch as dsr last knew
	// it: the work that merged since lies between its snapshot and the tip.
	base, head orchestrator.Point
	// seen is the commit at which dsr last saw or left the branch.
	seen string
	// branchedAt is the merged work that the branch holds, if no event gives that branch's commit.
	branchedAt string
	rebuilt    bool
	broken     map[string]*orchestrator.Failure

	// applied holds what the checkout has of the run's work, oldest first.
	applied []appliedChange
	// mayBeApplied holds the result of each earlier session, until an event says
	// what the checkout has. The first release recorded no such event.
	mayBeApplied []orchestrator.Change
	appliedKnown bool

	inPlace
}

// taskPast is what a run's events say of one task.
type taskPast struct {
	*orchestrator.Task
	step orchestrator.Step
	// unmerged is its latest work, if the tip lacks that.
	unmerged orchestrator.Change
	// emptied says that its last round dropped the changes of earlier ones.
	emptied bool
	// merged holds each change that it has had merged, as the task made it.
	merged []orchestrator.Change
	// provisional is the change that it last had merged, which counts once it has passed.
	provisional orchestrator.Change

	description Description
	ended       time.Time
}

type appliedChange struct {
	orchestrator.Change
	base string // the run's base commit at the time
}

func newPast() *past {
	return &past{tasks: map[string]*taskPast{}, candidates: map[string]*taskPast{}, inPlace: newInPlace()}
}

func (p *past) shared() bool { return p.plan.Workspace == orchestrator.Shared }

// tip returns the merged result.
func (p *past) tip() string { return cmp.Or(p.state.Tip(), p.origin.Snapshot) }

func (p *past) apply(e orchestrator.Event) {
	if e.Kind == orchestrator.KindStarted {
		p.start(*e.Run, *e.Plan)
	}
	if p.state == nil {
		return
	}
	p.state.Apply(e)
	if p.shared() {
		p.inPlace.apply(e, p.finished)
	}
	if task := p.tasks[e.Task]; task != nil {
		task.apply(e, p.origin.Snapshot)
	}
	if candidate := p.candidates[e.Task]; candidate != nil && e.Kind != orchestrator.KindDone {
		candidate.apply(e, p.origin.Snapshot)
	}
	switch e.Kind {
	case orchestrator.KindResumed:
		p.finished = false
		if p.shared() {
			p.applied = nil // its tasks change the same files further
		}
	case orchestrator.KindFinished:
		p.finish(e)
	case orchestrator.KindBase:
		if p.origin.Snapshot == "" {
			p.origin = orchestrator.Point{Commit: e.Commit, Snapshot: e.Snapshot}
			p.base, p.head, p.baseEvent = p.origin, p.origin, e
		}
	case orchestrator.KindMerge:
		p.merging = e.Merge.Changes
	case orchestrator.KindMerged:
		p.merged(*e.Merged)
	case orchestrator.KindBranch:
		p.head, p.seen, p.branchedAt = orchestrator.Point{Commit: e.Commit, Snapshot: e.Snapshot}, e.Commit, ""
	case orchestrator.KindRebuilt:
		p.rebuild(*e.Rebuild)
	case orchestrator.KindApplied, orchestrator.KindUndone:
		p.setApplied(e.Changes)
	}
}

func (p *past) start(info orchestrator.RunInfo, plan orchestrator.Plan) {
	p.invalid = plan.Validate()
	if p.invalid != nil {
		return
	}
	p.info, p.plan, p.state = info, plan, orchestrator.NewState(plan)
	for i, task := range plan.Tasks {
		p.tasks[task.ID] = &taskPast{Task: &plan.Tasks[i]}
		for _, candidate := range task.Entrants() {
			p.candidates[candidate.ID] = &taskPast{Task: &candidate}
		}
	}
}

func (p *past) finish(e orchestrator.Event) {
	p.finished = true
	if e.Branch != "" && e.Snapshot != p.head.Snapshot {
		p.branchedAt = e.Snapshot
	}
	if !p.shared() && !p.rebuilt && p.tip() != p.origin.Snapshot {
		result := orchestrator.Change{From: p.origin.Snapshot, Work: p.tip()}
		p.mayBeApplied = slices.Compact(append(p.mayBeApplied, result))
	}
}

func (p *past) merged(result orchestrator.Merged) {
	for _, change := range p.merging {
		task := p.tasks[change.Task]
		if task != nil && result.Failure == nil && result.Conflicts[change.Task] == nil && change.Work != "" {
			change.From = cmp.Or(change.From, p.origin.Snapshot)
			task.provisional = change
		}
	}
}

func (p *past) rebuild(r orchestrator.Rebuild) {
	p.base, p.head, p.seen, p.branchedAt = r.Base, r.Head, r.Replaces, ""
	p.rebuilt, p.broken, p.mayBeApplied = true, r.Broken, nil
	for _, change := range r.Pending {
		if task := p.tasks[change.Task]; task != nil {
			// Its commits become one, which is the task's own and not a follow-up's.
			task.unmerged, task.merged, task.emptied = change, nil, false
			task.description = task.description.whole()
		}
	}
}

func (p *past) setApplied(changes []orchestrator.Change) {
	bases := map[orchestrator.Change]string{}
	for _, earlier := range p.applied {
		bases[earlier.Change] = earlier.base
	}
	p.applied, p.appliedKnown = nil, true
	for _, change := range changes {
		p.applied = append(p.applied, appliedChange{change, cmp.Or(bases[change], p.base.Commit)})
	}
}

func (t *taskPast) apply(e orchestrator.Event, origin string) {
	t.description.Apply(e)
	switch e.Kind {
	case orchestrator.KindStep:
		t.step = *e.Step
	case orchestrator.KindOutcome:
		t.worked(*e.Outcome, origin)
		t.ended = e.Time
	case orchestrator.KindDone:
		if e.Status == orchestrator.Passed && t.provisional.Work != "" {
			t.merged, t.provisional = append(t.merged, t.provisional), orchestrator.Change{}
		}
		if e.Status == orchestrator.Passed && !t.emptied {
			t.unmerged = orchestrator.Change{}
		}
	}
}

func (t *taskPast) worked(outcome orchestrator.Outcome, origin string) {
	t.emptied, t.provisional = outcome.Work == "", orchestrator.Change{}
	if outcome.Work != "" {
		t.unmerged = orchestrator.Change{Task: t.ID, From: cmp.Or(t.step.From, origin), Work: outcome.Work}
	}
}
