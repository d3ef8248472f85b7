package run

import (
	"context"
	"errors"
	"os"

	"dsr/internal/deliver"
	"dsr/internal/journal"
	"dsr/orchestrator"
)

// Observer is given a run's events, one at a time.
type Observer interface {
	// Replay takes an event from before the run was resumed.
	Replay(orchestrator.Event)
	Observe(orchestrator.Event)
}

// Request says how to run a plan on this machine.
type Request struct {
	Info orchestrator.RunInfo
	// Reuse takes over what passed in earlier runs, and still holds.
	Reuse bool
	// TaskFile is the real path of the file that the tasks came from, if any.
	TaskFile string
	// Adoption, if set, holds each task's work, and no agent runs.
	Adoption *Adoption
	// Budget, if set, is a cap that the run shares with others, in place of its own.
	Budget *orchestrator.Budget
	// OneOfMany says that other runs in this process may have agents write to the checkout.
	OneOfMany bool
	// noAgents says that the session asks no model, and routesUnchecked that it may turn out to need none.
	noAgents, routesUnchecked bool
}

// Run runs a plan as the new run Info.ID. An error means that nothing was
// started; once it has been, the last event says how it ended.
func (r *Runner) Run(ctx context.Context, plan orchestrator.Plan, request Request, observer Observer) error {
	request.Info.Dir, request.Info.Boot = r.opts.Dir, bootID()
	run, err := journal.Store{Dir: r.opts.StateDir}.Create(request.Info.ID)
	if err != nil {
		return err
	}
	services, err := r.startServices(ctx, run, plan, request)
	if err != nil {
		return errors.Join(err, os.RemoveAll(run.Dir))
	}
	services.markUnreadItems(ctx, plan)
	writer, err := services.createJournal()
	if err != nil {
		return errors.Join(err, services.close(), os.RemoveAll(run.Dir))
	}
	defer writer.Close()
	s := newSession(services, writer, request, observer)
	s.drive(ctx, orchestrator.Event{Kind: orchestrator.KindStarted, Run: &request.Info, Plan: &plan})
	return nil
}

// startServices starts all that a plan needs on this machine, or says what would stop it.
func (r *Runner) startServices(
	ctx context.Context, run journal.Run, plan orchestrator.Plan, request Request,
) (*services, error) {
	s, err := r.openServices(run, plan)
	if err != nil {
		return nil, err
	}
	s.imported = request.Info.Imported
	needsRoutes := request.Adoption == nil && !request.routesUnchecked
	if needsRoutes {
		err = r.CheckRoutes(plan.Tasks, request.Info.Budget)
	}
	inPlace := plan.Workspace == orchestrator.Shared
	if err == nil {
		err = s.start(ctx, startOptions{checkoutWritable: inPlace || request.OneOfMany, noAgents: request.noAgents})
	}
	if err == nil && needsRoutes {
		err = s.checkVersions(ctx)
	}
	if err == nil && !inPlace {
		err = deliver.CheckBranchName(ctx, s.repo)
	}
	if err != nil {
		return nil, errors.Join(err, s.close())
	}
	return s, nil
}

func (s *services) createJournal() (*journal.Writer, error) {
	if err := s.sealPlan(); err != nil {
		return nil, err
	}
	return s.run.Open(nil)
}
