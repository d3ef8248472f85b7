package trees

import (
	"context"
	"errors"
	"slices"
	"sync"

	"dsr/internal/fault"
	"dsr/internal/sandbox"
	"dsr/internal/tree"
	"dsr/internal/workspace"
	"dsr/orchestrator"
)

// openTree is the pool's Open, with a failure that is the caller's own to change.
func (w *Workspace) openTree(ctx context.Context, spec tree.Spec) (*tree.Tree, error) {
	t, err := w.pool.Open(ctx, spec)
	if failure, ok := errors.AsType[*orchestrator.Failure](err); ok {
		return nil, new(*failure)
	}
	return t, err
}

func (w *Workspace) setupOf(task orchestrator.Task) tree.Setup {
	run := func(ctx context.Context, t *tree.Tree, cell *sandbox.Cell, touched bool) error {
		script, err := t.Adapt(task.Setup)
		if err != nil {
			return refused("setup", err)
		}
		result, err := w.runSetup(ctx, task, cell, script, touched)
		return workspace.SetupError(task, result, err)
	}
	return tree.Setup{Script: task.Setup, Inputs: task.SetupInputs, Item: task.Item, Run: run}
}

// SetUpTouched runs a task's setup in a cell of another workspace, whose files an agent may have written.
func (w *Workspace) SetUpTouched(ctx context.Context, task orchestrator.Task, cell *sandbox.Cell) error {
	result, err := w.runSetup(ctx, task, cell, task.Setup, true)
	return workspace.SetupError(task, result, err)
}

// ChangesSetup reports whether a task's setup may make something else once some files of a commit change.
func (w *Workspace) ChangesSetup(
	ctx context.Context, task orchestrator.Task, commit string, files []string,
) (bool, error) {
	return w.pool.ChangesSetup(ctx, w.setupOf(task), commit, files)
}

// refused says why a setup or a check can't run in a tree. No agent can fix that.
func refused(name string, err error) *orchestrator.Failure {
	failure := orchestrator.Failf(orchestrator.CauseSandbox, "%s can't run in a tree: %v", name, err)
	failure.Hint = fault.Hint(err)
	return failure
}

// runSetup gives the whole network only to files that no agent has touched. An
// agent could have put a secret in a dependency's address, so any others get the
// registries, and the hosts that the setup needs on the untouched files.
func (w *Workspace) runSetup(
	ctx context.Context, task orchestrator.Task, cell *sandbox.Cell, script string, touched bool,
) (sandbox.Result, error) {
	command := sandbox.Command{Script: script, Network: !touched && !w.commands.OfflineSetup}
	if !touched || w.commands.OfflineSetup {
		return w.commands.RunSetup(ctx, task, cell, command)
	}
	known, _ := w.surveys.LoadOrStore(task.Setup, new(survey))
	s := known.(*survey)
	command.Registries, command.Hosts = true, s.learned()
	result, err := w.commands.RunSetup(ctx, task, cell, command)
	if err != nil || len(result.RefusedHosts) == 0 || w.commands.ForeignSetup {
		return result, err
	}
	// Even a setup that succeeded may have done without something, as an optional package.
	command.Hosts = s.learn(func() ([]string, bool) { return w.surveyHosts(ctx, task) })
	if !slices.ContainsFunc(result.RefusedHosts, func(host string) bool { return slices.Contains(command.Hosts, host) }) {
		return result, ctx.Err()
	}
	return w.commands.RunSetup(ctx, task, cell, command)
}

// A survey holds the hosts that one setup uses on the untouched files.
type survey struct {
	mu    sync.Mutex
	done  bool
	hosts []string
}

func (s *survey) learned() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.hosts
}

// learn calls find unless that has run to its end before.
func (s *survey) learn(find func() (hosts []string, done bool)) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.done {
		s.hosts, s.done = find()
	}
	return s.hosts
}

// surveyHosts runs a setup on the untouched files with empty caches, which would otherwise hide some hosts.
func (w *Workspace) surveyHosts(ctx context.Context, task orchestrator.Task) (hosts []string, done bool) {
	spec := w.specOf(task, orchestrator.Step{})
	spec.Setup.Private = true
	spec.Setup.Run = func(ctx context.Context, t *tree.Tree, cell *sandbox.Cell, _ bool) error {
		script, err := t.Adapt(task.Setup)
		if err != nil {
			return err
		}
		result, err := w.commands.RunSetup(ctx, task, cell, sandbox.Command{Script: script, Survey: true})
		hosts = result.Hosts
		return err
	}
	t, err := w.pool.Open(ctx, spec)
	if err == nil {
		t.Release()
	}
	return hosts, err == nil
}
