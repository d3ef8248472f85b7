// Package task does one round of one task: route it, enter its site, let its agent work,
// collect what changed, and judge that.
//
// Start with [Runner.Work]. A round knows a [workspace.Workspace], a [worker.Worker], a list of
// [gate.Gate] and the journal, and nothing of which kind it was given.
package task

import (
	"cmp"
	"context"
	"io"
	"sync"
	"time"

	"dsr/internal/agent"
	"dsr/internal/gate"
	"dsr/internal/journal"
	"dsr/internal/profile"
	"dsr/internal/worker"
	"dsr/internal/workspace"
	"dsr/orchestrator"
	"dsr/scoring"
)

// Runner does the rounds of one run's tasks. It is safe for concurrent use.
type Runner struct {
	Workspace workspace.Workspace
	Worker    worker.Worker
	Gates     []gate.Gate
	Mender    Mender
	Journal   *journal.Writer

	RunID   string
	Tasks   map[string]*orchestrator.Task
	History *History
	// Settings returns the settings for a task that starts now.
	Settings func() profile.Settings
	// SettingsAt returns settings with the prompts, instructions and agent files of a commit from before a task.
	SettingsAt func(ctx context.Context, settings profile.Settings, commit string) (profile.Settings, error)
	// Budget caps the whole run. Nil is no cap.
	Budget *orchestrator.Budget
	// WritePatch writes the change between two commits, as steps name them, for git apply.
	WritePatch func(ctx context.Context, w io.Writer, from, to string) error
	// TryChecks runs the setups and checks of tasks on the untouched checkout, as dsr check does.
	TryChecks func(context.Context, []orchestrator.Task) ([]FailedCheck, error)
	// WarnOnce tells the user something that every task would otherwise repeat.
	WarnOnce func(string)
	// FollowUpMode, if set, overrides the mode of a task that is followed up.
	FollowUpMode scoring.Mode

	mu     sync.Mutex
	active map[string]*limits // the tasks under way in this process
}

// limits holds what a task keeps from round to round.
type limits struct {
	settings profile.Settings // as they were when it started
	budgets  []agent.Budget
	timeout  time.Duration
	elapsed  time.Duration
}

// Work does a step as [orchestrator.Executor] describes it.
func (r *Runner) Work(ctx context.Context, step orchestrator.Step) orchestrator.Outcome {
	round := r.newRound(step)
	limits := round.limits
	late := orchestrator.Failf(orchestrator.CauseTimeout, "not done within the limit of %v (--timeout)", limits.timeout)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)

	clock := startClock(limits.timeout-limits.elapsed, func() { cancel(late) })
	outcome := round.run(worker.WithClock(ctx, clock.pause))
	limits.elapsed += clock.stop()
	if outcome.Failure == nil || outcome.Suspended() {
		r.Workspace.Leave(step.Task) // only a repair may want the site again
	}
	return outcome
}

// Route records how a step's task is routed, for one whose work comes from elsewhere.
func (r *Runner) Route(step orchestrator.Step) { r.newRound(step).route() }

// Charge counts time that a task has used in another process.
func (r *Runner) Charge(id string, elapsed time.Duration) { r.limitsOf(id).elapsed += elapsed }

// Release frees what a task held, once it is done.
func (r *Runner) Release(id string) {
	r.mu.Lock()
	delete(r.active, id)
	r.mu.Unlock()
	r.Workspace.Leave(id)
}

func (r *Runner) limitsOf(id string) *limits {
	settings := r.Settings()
	var owner *limits
	if orchestrator.CandidateNumber(id) > 0 {
		owner = r.limitsOf(orchestrator.RootOf(id))
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if l := r.active[id]; l != nil {
		return l
	}
	if owner != nil { // Candidates share their task's budgets, and each has the whole of its time.
		r.active[id] = &limits{settings: owner.settings, budgets: owner.budgets, timeout: owner.timeout}
		return r.active[id]
	}
	task := r.Tasks[id]
	l := &limits{settings: settings, timeout: cmp.Or(task.Timeout, settings.Config.Limits.Timeout)}
	if task.Budget > 0 {
		own := orchestrator.NewBudget(task.Budget, r.History.Of(id).Spent)
		l.budgets = append(l.budgets, agent.Budget{Budget: own, Cause: orchestrator.CauseTaskBudget})
	}
	if r.Budget != nil {
		l.budgets = append(l.budgets, agent.Budget{Budget: r.Budget, Cause: orchestrator.CauseBudget})
	}
	if r.active == nil {
		r.active = map[string]*limits{}
	}
	r.active[id] = l
	return l
}
