package engine

import (
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"dsr/internal/git"
	"dsr/internal/journal"
	"dsr/internal/llm"
	"dsr/orchestrator"
	"dsr/scoring"
)

// Executor does the steps of one run. It implements [orchestrator.Executor].
//
// All that it knows of the run's past comes from the events that it is given,
// by [Executor.Replay] and [Executor.Record].
type Executor struct {
	*Engine
	run, dir string
	shared   bool
	tasks    map[string]*orchestrator.Task
	budget   *orchestrator.Budget
	asker    llm.Model
	pool     *git.Pool // nil in a shared workspace
	sink     func(orchestrator.Event)
	reusable map[version]result     // by resultKey
	commits  map[string][]git.Entry // see Request.Commits
	novel    atomic.Bool            // some work has passed that is not reused
	begun    atomic.Int64           // rounds in which an agent could run commands
	// followUpMode, if set, overrides the mode of a task that is followed up.
	followUpMode scoring.Mode

	baseMu sync.Mutex // held while the base is taken
	inPlace

	mu       sync.Mutex // orders events, and guards the rest
	seq      int
	base     orchestrator.Event
	tips     []string // as each earlier session left it
	merging  *orchestrator.Merge
	memories memories
	jobs     map[string]*job // the tasks under way in this process
}

// NewExecutor returns the executor of a run, for a started engine. It gives
// sink each event, in order and with secrets masked.
func (e *Engine) NewExecutor(run journal.Run, plan orchestrator.Plan, sink func(orchestrator.Event)) *Executor {
	x := &Executor{
		Engine: e, run: run.ID, dir: run.Dir, shared: plan.Workspace == orchestrator.Shared, sink: sink, asker: e.model,
		tasks: make(map[string]*orchestrator.Task, len(plan.Tasks)), memories: memories{}, jobs: map[string]*job{},
		inPlace: inPlace{settingUp: semaphore.NewWeighted(1), setUp: map[orchestrator.Check]bool{}},
	}
	for i, task := range plan.Tasks {
		x.tasks[task.ID] = &plan.Tasks[i]
	}
	if !x.shared {
		x.pool = e.repo.Pool(run.TreesDir())
	}
	return x
}

// SetBudget caps what the run spends, counting what its events show it has spent.
func (x *Executor) SetBudget(limit float64) {
	var spent float64
	for _, m := range x.memories {
		spent += m.spent
	}
	x.budget = orchestrator.NewBudget(limit, spent)
}

// Replay takes in an event of the run's past.
func (x *Executor) Replay(e orchestrator.Event) {
	x.seq = e.Seq
	switch e.Kind {
	case orchestrator.KindBase:
		x.base = e
	case orchestrator.KindResumed:
		if x.shared {
			x.base = orchestrator.Event{} // the user may have edited files since
			x.touched.Store(true)
		}
	case orchestrator.KindFinished:
		x.tips = append(x.tips, e.Snapshot)
	case orchestrator.KindOutcome:
		if o := e.Outcome; o.Failure == nil && o.Work != "" && o.Reused == "" {
			x.novel.Store(true)
		}
	case orchestrator.KindMerge:
		x.merging = e.Merge
	case orchestrator.KindMerged:
		if e.Merged.Failure != nil && len(x.merging.Changes) == 1 {
			x.memories.of(x.merging.Changes[0].Task).clash = e.Merged.Failure
		}
	}
	x.memories.apply(e)
}

// Record stamps an event, gives it to the sink and takes it in.
func (x *Executor) Record(e orchestrator.Event) { x.recordAt(e, time.Now) }

func (x *Executor) recordAt(e orchestrator.Event, now func() time.Time) {
	if e.Message != nil && e.Message.Role == orchestrator.Tool {
		e.Message.Text = x.masker.Mask(e.Message.Text) // from the model too
	}
	shown := mask(x.masker, e)
	x.mu.Lock()
	e.V, e.Seq, e.Time = orchestrator.EventVersion, x.seq+1, now()
	shown.V, shown.Seq, shown.Time = e.V, e.Seq, e.Time.UTC()
	x.sink(shown)
	x.Replay(e)
	var over *job
	if e.Kind == orchestrator.KindDone {
		over = x.jobs[e.Task]
		delete(x.jobs, e.Task)
	}
	x.mu.Unlock()
	if over != nil {
		over.leave()
	}
}

// memory returns a task's memory. Only the goroutine that works on the task may
// read it, and only the fields that its children's events leave alone.
func (x *Executor) memory(id string) *memory {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.memories.of(id)
}

// Close gives back the workspaces of the tasks under way, and removes the worktrees.
func (x *Executor) Close() error {
	for _, j := range x.jobs {
		j.leave()
	}
	clear(x.jobs)
	if x.shared {
		return nil
	}
	return x.pool.Close()
}
