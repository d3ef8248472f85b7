package engine

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"time"

	"dsr/internal/fault"
	"dsr/internal/git"
	"dsr/internal/journal"
	"dsr/internal/llm"
	"dsr/orchestrator"
	"dsr/tiers"
)

// Commission is what another machine must know to do the steps of a run. It
// holds no secret, and can only narrow what that machine allows.
type Commission struct {
	Info orchestrator.RunInfo `json:"run"`
	Plan orchestrator.Plan    `json:"plan"`
	Base orchestrator.Event   `json:"base"`
	// Tools and ReadOnly are the submitter's ceilings.
	Tools    []string `json:"tools,omitzero"`
	ReadOnly bool     `json:"readOnly,omitempty"`
}

// Commission snapshots the checkout for a valid plan of worktrees. It needs no key
// and no sandbox.
func (e *Engine) Commission(ctx context.Context, run journal.Run, info orchestrator.RunInfo, plan orchestrator.Plan) (Commission, error) {
	c := Commission{Info: info, Tools: e.opts.Tools, ReadOnly: e.opts.ReadOnly}
	e.repo.Pin(run.GitDir())
	e.maskSecrets()
	if err := errors.Join(e.checkPortable(plan), e.checkBranchName(ctx)); err != nil {
		return c, err
	}
	x := e.NewExecutor(run, plan, func(base orchestrator.Event) { c.Base = base })
	c.Plan = *masked(x.masker, &plan)
	err := x.TakeBase(ctx)
	return c, err
}

// Contractor does single steps of a run that another machine drives. Their results
// are kept by whoever asks for them, so it makes no refs.
type Contractor struct{ first *Executor }

// HouseRules are what a machine adds to its sandbox for the runs of others.
type HouseRules struct {
	// OfflineSetup gives setup no more of the network than other commands have.
	OfflineSetup bool
	// Hide names more files that commands can't read.
	Hide []string
}

// Accept starts a new engine on a commission, with its files in dir.
func (e *Engine) Accept(ctx context.Context, c Commission, dir string, house HouseRules) (*Contractor, error) {
	if c.Plan.Workspace != orchestrator.Worktree || c.Base.Dir != "" && !filepath.IsLocal(c.Base.Dir) {
		return nil, errors.New("its tasks would work outside their worktrees")
	}
	if err := errors.Join(c.Plan.Validate(), git.CheckHashes(c.Base.Snapshot), e.Check(c.Plan, c.Info.Budget)); err != nil {
		return nil, err
	}
	e.imposed, e.repo.Prefix = rights{}.narrow(c.Tools, nil, c.ReadOnly), c.Base.Dir
	e.contracted, e.house = true, house
	run := journal.Run{ID: c.Info.ID, Dir: dir}
	if err := e.Start(ctx, c.Plan, run); err != nil {
		return nil, err
	}
	x := e.NewExecutor(run, c.Plan, nil)
	x.base = c.Base
	return &Contractor{x}, nil
}

// Executor returns an executor for one step, which knows only the given events.
// It shares the contractor's worktrees, so it is never closed.
func (c *Contractor) Executor(past []orchestrator.Event, sink func(orchestrator.Event)) *Executor {
	f := c.first
	x := &Executor{
		Engine: f.Engine, run: f.run, dir: f.dir, tasks: f.tasks, pool: f.pool, base: f.base, asker: f.asker,
		sink: sink, memories: memories{}, jobs: map[string]*job{},
	}
	for _, e := range past {
		if e.Kind != orchestrator.KindWorkspace { // that tree is gone, or on another machine
			x.Replay(e)
		}
	}
	return x
}

// Stint is the terms of one call of [Executor.WorkOnce].
type Stint struct {
	// Elapsed is how much of the task's time is used up.
	Elapsed time.Duration
	// Allowance is the part of the run's Budget that may be spent. Unless it is the
	// Last of it, no reply is shortened to fit: the work stops and asks for more.
	Budget, Allowance float64
	Last              bool
	// Sending is called before each request, after its event. An error holds it back.
	Sending func(context.Context) error
}

// WorkOnce is [Executor.Work] for a task whose next round may be on another machine.
// If the allowance ran short, want is what the next request may cost.
func (x *Executor) WorkOnce(ctx context.Context, step orchestrator.Step, stint Stint) (outcome orchestrator.Outcome, want float64) {
	x.budget = orchestrator.NewBudget(stint.Budget, stint.Budget-stint.Allowance)
	g := &gate{Model: x.asker, Stint: stint, budget: x.budget}
	x.asker = g
	j := x.job(step.Task)
	defer j.leave()
	j.timeLeft -= stint.Elapsed
	if outcome = x.Work(ctx, step); outcome.Failure != nil && outcome.Failure.Cause == orchestrator.CauseBudget {
		want = g.want
	}
	return *masked(x.masker, &outcome), want
}

// MergeOnce is [Executor.Merge] with a result that may leave this machine.
func (x *Executor) MergeOnce(ctx context.Context, merge orchestrator.Merge) orchestrator.Merged {
	return *masked(x.masker, new(x.Merge(ctx, merge)))
}

// gate is a model whose requests keep to a stint.
type gate struct {
	llm.Model
	Stint
	budget *orchestrator.Budget

	mu   sync.Mutex
	want float64
}

func (g *gate) Complete(ctx context.Context, request llm.Request) (llm.Reply, error) {
	request.Meter = gatedMeter{request.Meter, g}
	return g.Model.Complete(ctx, request)
}

// short reports whether a request must wait for a larger allowance.
func (g *gate) short(q llm.Quote) bool {
	if g.budget == nil || g.Last {
		return false
	}
	limit, spent := g.budget.Balance()
	most := q.InputUSD + float64(q.MaxOutput)*q.OutputTokenUSD
	if most <= limit-spent {
		return false
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.want = max(g.want, most)
	return true
}

type gatedMeter struct {
	llm.Meter
	gate *gate
}

func (m gatedMeter) Reserve(ctx context.Context, q llm.Quote) (int, error) {
	short := orchestrator.Failf(orchestrator.CauseBudget, "its share of the budget is used up")
	if m.gate.short(q) {
		return 0, short
	}
	// While this waits its turn, the task's other agents may spend.
	allowed, err := m.Meter.Reserve(ctx, q)
	isShort := allowed < q.MaxOutput && m.gate.short(q)
	switch {
	case err != nil:
		return 0, err
	case isShort:
		err = short
	default:
		err = m.gate.Sending(ctx)
	}
	if err != nil {
		m.Waste(tiers.Route{}, orchestrator.Usage{})
	}
	return allowed, err
}

// Follower keeps the journal of a run whose steps other machines do.
type Follower struct {
	s    *session
	kept int               // events in the journal when it was opened
	work map[string]string // by ref
}

// Follow opens the journal of a commissioned run. Give the follower all of the
// run's events, from the first: it passes over those that the journal has.
func (e *Engine) Follow(run journal.Run, c Commission, observer Observer) (f *Follower, err error) {
	f = &Follower{s: &session{observer: observer, state: orchestrator.NewState(c.Plan)}, work: map[string]string{}}
	var over bool
	f.s.journal, err = run.Open(func(event orchestrator.Event) {
		f.kept++
		over = over || event.Kind == orchestrator.KindFinished || event.Kind == orchestrator.KindResumed
	})
	if err != nil {
		return nil, err
	}
	if over {
		return nil, errors.Join(fault.Errorf("run %s is over, or went on with dsr resume", run.ID).
			WithHint("dsr show %s prints it", run.ID), f.s.journal.Close())
	}
	if err := os.WriteFile(awayMark(run.Dir), nil, 0o600); err != nil {
		return nil, errors.Join(err, f.s.journal.Close())
	}
	e.repo.Pin(run.GitDir())
	e.maskSecrets()
	f.s.stop = func(error) {} // the run goes on without us; see Err
	f.s.Executor = e.NewExecutor(run, c.Plan, f.s.sink)
	c.Info.Dir = e.opts.Dir
	f.Record(orchestrator.Event{Kind: orchestrator.KindStarted, Time: c.Base.Time, Run: &c.Info, Plan: &c.Plan})
	f.Record(c.Base)
	return f, nil
}

// State returns the state of the run, after the events so far.
func (f *Follower) State() *orchestrator.State { return f.s.state }

// Record takes in an event that has its time. Rounds arrive whole, so that may be
// before the time of another task's event.
func (f *Follower) Record(e orchestrator.Event) {
	s := f.s
	if s.seq < f.kept {
		e.Seq = s.seq + 1
		s.Replay(e)
		s.observer.Replay(e)
	} else {
		s.recordAt(e, func() time.Time { return e.Time })
	}
	s.state.Apply(e)
	if e.Kind == orchestrator.KindOutcome && e.Outcome.Work != "" && e.Task == rootOf(e.Task) {
		f.work[s.workRef(s.memory(e.Task).step)] = e.Outcome.Work
	}
}

// Err returns why the journal could not be written, if so.
func (f *Follower) Err() error { return f.s.broken }

// Finish keeps the run's work under the refs that a local run would have made,
// and closes the run as [Engine.Run] does.
func (f *Follower) Finish(ctx context.Context, apply bool) error {
	s := f.s
	f.work[git.Ref(s.run, "base", s.base.Snapshot)] = s.base.Snapshot
	f.work[git.Ref(s.run, "tip")] = s.state.Tip()
	if err := s.repo.KeepAll(context.WithoutCancel(ctx), f.work); err != nil {
		return err
	}
	s.Apply = apply
	s.OnWarning(func(text string) { s.Record(orchestrator.Event{Kind: orchestrator.KindWarning, Text: text}) })
	if s.finish(ctx); f.Err() != nil {
		return f.Err()
	}
	return os.Remove(awayMark(s.dir))
}

// awayMark names the file that a run has while other machines may be working on it.
func awayMark(runDir string) string { return filepath.Join(runDir, "on-fleet") }

// checkHome fails for a run that would be paid for twice if it went on here.
func checkHome(run journal.Run) error {
	if _, err := os.Stat(awayMark(run.Dir)); err != nil {
		return nil
	}
	return fault.Errorf("run %s may still be going on a fleet", run.ID).
		WithHint("dsr-temporal attach follows it; if its workflow is gone, remove %s", awayMark(run.Dir))
}

// Close unlocks the journal.
func (f *Follower) Close() error { return f.s.journal.Close() }
