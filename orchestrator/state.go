package orchestrator

import (
	"container/heap"
	"slices"
)

// State holds the rules of a run: what is ready, and what to repair, escalate
// or merge next. It uses no clock, I/O or map order, so the same events always
// give the same decisions.
//
// A driver gives [State.Feed] what happens, and carries out what it decides.
type State struct {
	tasks    []task
	index    map[string]int
	merges   bool
	failFast bool
	// evaluates says that the tasks are trials.
	evaluates bool

	ready   readyQueue
	ending  []int // tasks whose end is decided but not yet announced
	working int
	line    mergeLine
	climbs  map[string]*climb // by climbKey

	stop     *Failure
	finished bool
	exitCode int
}

// phase is how far a task has come. A task that the run left unfinished keeps
// its phase, and goes on from it when the run is resumed.
type phase uint8

const (
	waiting  phase = iota // for its needs
	ready                 // to take its step
	working               // on its step
	held                  // to be mended, once its files are free
	unmerged              // passed, and in line to merge
	passed
	failed
	pending // passed, then taken out of the tip; it merges again after its needs
	dropped // rejected for good

	competing  // its candidates are at work
	survived   // a candidate that passed
	eliminated // a candidate that failed, or has yet to start

	provisional // merged, though not every check has run since
	doubtful    // failed, but perhaps through the fault of a provisional task

	blocked // failed as the base does, and waits to hear whether another task fixes that
)

type task struct {
	id         string
	needs      []int
	dependents []int
	chain      int // tasks in the longest chain that starts here
	check      int // equal for equal checks; 0 for none
	maxRepairs int
	escalate   bool
	readOnly   bool

	phase    phase
	step     Step
	begun    bool   // step was announced, so its From is fixed
	work     string // what the last round left
	repairs  int
	unmet    int
	released bool // its dependents were told that it passed
	strength int  // of the evidence for a candidate that passed

	unchecked bool     // its check says nothing of its work
	late      bool     // its work needs packages that merges lack, so it merges after the others
	early     bool     // it was released while provisional
	doubt     *Failure // what a doubtful task failed with

	climbing string // the key of the climb that it makes

	mends  int
	claims []string // the files that it is mended in
	broke  string   // the task whose check it last broke in a merge

	status    Status // empty while the task is open
	failure   *Failure
	announced bool
}

// NewState returns the state of a valid plan before anything has happened.
func NewState(plan Plan) *State {
	s := &State{
		tasks:     make([]task, len(plan.Tasks)),
		index:     plan.index(),
		merges:    plan.Workspace == Worktree && plan.Evaluation == nil,
		evaluates: plan.Evaluation != nil,
		failFast:  plan.FailFast,
		line:      mergeLine{Checked: map[int]bool{}, mending: mending{Owners: map[string]int{}}},
	}
	s.climbs = map[string]*climb{}
	checks := map[Check]int{}
	for i, spec := range plan.Tasks {
		t := &s.tasks[i]
		t.id, t.maxRepairs, t.escalate, t.readOnly = spec.ID, spec.Repairs, spec.Escalate, spec.ReadOnly
		if spec.Verify != "" && checks[spec.Check()] == 0 {
			checks[spec.Check()] = len(checks) + 1
		}
		t.check = checks[spec.Check()]
		for _, need := range spec.Needs {
			j := s.index[need]
			t.needs = append(t.needs, j)
			s.tasks[j].dependents = append(s.tasks[j].dependents, i)
		}
		t.unmet = len(t.needs)
		if spec.Trial != nil {
			t.step.From = spec.Trial.Base
		}
	}
	s.addCandidates(plan)
	for i := range s.tasks {
		s.measureChain(i)
	}
	s.reopenAll(false)
	return s
}

func (s *State) measureChain(i int) int {
	t := &s.tasks[i]
	if t.isCandidate() {
		t.chain = s.tasks[s.ownerOf(t)].chain // It is measured first.
	} else if t.chain == 0 {
		for _, j := range t.dependents {
			t.chain = max(t.chain, s.measureChain(j))
		}
		t.chain++
	}
	return t.chain
}

// Next returns what should happen now, given that at most limit tasks may work
// at once: an event of [KindStep], [KindMerge] or [KindDone]. It returns the
// same event until that is applied. When it returns none and no step or merge
// is under way, the run is over.
func (s *State) Next(limit int) (Event, bool) {
	for ; len(s.ending) > 0; s.ending = s.ending[1:] {
		if t := &s.tasks[s.ending[0]]; t.status != "" && !t.announced {
			return Event{Kind: KindDone, Task: t.id, Status: t.status, Failure: t.failure}, true
		}
	}
	for ; s.ready.Len() > 0 && s.working < limit; heap.Pop(&s.ready) {
		if t := &s.tasks[s.ready[0].task]; t.phase == ready && t.status == "" && t.step.Round == s.ready[0].round {
			step := t.step
			if !t.begun && s.startsAtTip(t) {
				step.From = s.line.Tip
			}
			return Event{Kind: KindStep, Task: t.id, Step: &step}, true
		}
	}
	if merge := s.nextMerge(); merge != nil {
		return Event{Kind: KindMerge, Merge: merge}, true
	}
	return Event{}, false
}

// Apply folds an event into the state. Events that bear on no rule are ignored.
func (s *State) Apply(e Event) {
	switch e.Kind {
	case KindMerge:
		s.mergeStarted(*e.Merge)
	case KindMerged:
		s.merged(*e.Merged)
	case KindStopped:
		s.halt(e.Failure)
	case KindFinished:
		s.finished = s.stop == nil || s.stop.Cause == CauseFailFast
	case KindRebuilt:
		s.rebuild(*e.Rebuild)
	case KindResumed:
		if e.Run != nil && e.Run.PendingOnly {
			s.reopenPending()
		} else {
			s.reopenAll(s.finished && !s.evaluates) // A second try would flatter a route.
		}
	}
	i, ok := s.index[e.Task]
	if !ok {
		return
	}
	switch t := &s.tasks[i]; e.Kind {
	case KindStep:
		t.phase, t.step, t.begun = working, *e.Step, true
		s.working++
		if t.step.Action == Redo {
			t.mends = maxMends
		}
		if t.isCandidate() {
			s.shareStart(t)
		}
	case KindOutcome:
		s.working--
		s.worked(i, *e.Outcome)
	case KindDone:
		s.done(i)
	case KindFollowUp:
		s.finished, t.repairs, t.claims, t.mends = false, 0, nil, 0
		s.line.Displaced = nil
		s.take(i, FollowUp, t.work)
	}
}

// Stopped returns why the run starts no more work, or nil.
func (s *State) Stopped() *Failure { return s.stop }

// Finished reports whether a task has passed or failed on its merits, so that it
// can take a follow-up.
func (s *State) Finished(id string) bool {
	i, ok := s.index[id]
	return ok && (s.tasks[i].phase == passed || s.tasks[i].phase == failed)
}

// Tip returns the last merged commit that has passed every check; empty while there is none.
func (s *State) Tip() string {
	if len(s.line.Provisional) > 0 {
		return s.line.Confirmed
	}
	return s.line.Tip
}

// Checks returns one merged task for each check that the tip has passed.
func (s *State) Checks() []string {
	if len(s.line.Provisional) > 0 {
		return slices.Clone(s.line.Checks[:s.line.ConfirmedChecks])
	}
	return slices.Clone(s.line.Checks)
}

// Result returns the status and the exit code of a run that is over.
func (s *State) Result() (Status, int) {
	switch {
	case s.exitCode == ExitPassed:
		return Passed, ExitPassed
	case s.stop != nil && s.stop.Cause == CauseInterrupted:
		return Cancelled, s.exitCode
	}
	return Failed, s.exitCode
}
