package fleet

import (
	"cmp"
	"errors"
	"strconv"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"dsr/internal/text"
	"dsr/orchestrator"
)

const (
	maxTries, maxAdmissionTries = 8, 3
	maxBackoff                  = 30 * time.Second
	// longestActivity is never reached: a worker ends a task at its own limit.
	longestActivity = 365 * 24 * time.Hour

	// An execution may hold 51,200 events and 50 MB. These leave room for the assignments
	// under way to end.
	maxEvents, maxHistoryBytes = 25_000, 20 << 20
	// minPerSlot is how many assignments an execution gives each slot before it ends early,
	// since slots lie idle while it does.
	minPerSlot = 16
	// burstBytes is about how much one workflow task schedules. It may send 4 MB.
	burstBytes       = 1 << 20
	consolidateEvery = 128
)

// driver is one execution of the workflow.
type driver struct {
	workflowInput
	state  orchestrator.State
	needed map[string]bool
	// merging never crosses to the next execution: a full one finishes its merge,
	// and leaves the next one due.
	merging  merging
	mergeDue bool

	// Merges outlive a stop that ends the rounds, and the rest outlives both.
	ctx, rounds, merges    workflow.Context
	stopRounds, stopMerges workflow.CancelFunc

	selector   workflow.Selector
	inProgress int // activities and timers
	launched   int
	burst      int
	cancelled  bool
}

// drive is the workflow. It does for a fleet what [orchestrator.Run] does for a machine.
func drive(ctx workflow.Context, p workflowInput) error {
	d, err := newDriver(ctx, p)
	if err != nil {
		return err
	}
	if d.Assignments == 0 {
		d.queue(assignment{})
	} else {
		d.feed(entry{Kind: continued}, orchestrator.Event{})
	}
	for {
		if ctx.Err() != nil && !d.cancelled {
			d.cancelled = true
			d.feed(entry{Kind: stopped}, orchestrator.Event{Kind: orchestrator.KindStopped, Failure: cancellation()})
		}
		d.launch()
		if d.inProgress == 0 {
			break
		}
		d.selector.Select(d.ctx)
	}
	if len(d.Waiting) == 0 && !d.mergeDue {
		return ctx.Err()
	}
	// No activity outlives its execution, so a full one has let them all end.
	d.State, err = d.state.MarshalBinary()
	if err != nil {
		return err
	}
	return workflow.NewContinueAsNewError(ctx, workflowName, d.workflowInput)
}

func newDriver(ctx workflow.Context, p workflowInput) (*driver, error) {
	d := &driver{workflowInput: p, needed: map[string]bool{}, selector: workflow.NewSelector(ctx)}
	if err := d.state.UnmarshalBinary(p.State); err != nil {
		return nil, err
	}
	for i := range p.Tasks {
		for _, need := range d.state.Needs(strconv.Itoa(i)) {
			d.needed[need] = true
		}
	}
	if d.Past == nil {
		d.Past = map[string]taskRecords{}
	}
	d.ctx, _ = workflow.NewDisconnectedContext(ctx)
	d.rounds, d.stopRounds = workflow.WithCancel(d.ctx)
	d.merges, d.stopMerges = workflow.WithCancel(d.ctx)
	cancelled, settable := workflow.NewFuture(ctx)
	workflow.Go(d.ctx, func(waiting workflow.Context) {
		ctx.Done().Receive(waiting, nil)
		settable.Set(nil, nil)
	})
	d.selector.AddFuture(cancelled, func(workflow.Future) {})
	return d, nil
}

func (d *driver) log(e entry) {
	e.Time = workflow.Now(d.ctx).UTC()
	workflow.SideEffect(d.ctx, func(workflow.Context) any { return e })
}

// feed logs an entry, gives the State its event, and queues all that it decides.
func (d *driver) feed(logged entry, event orchestrator.Event) {
	logged.Full = d.full()
	d.log(logged)
	d.mergeDue = d.state.Feed(orchestrator.Pace{Tasks: d.Limit, HoldMerge: logged.Full}, d.act, event)
	if stop := d.state.Stopped(); stop != nil && stop.Cause != orchestrator.CauseBudget {
		d.stopRounds()
	}
	if d.cancelled {
		d.stopMerges()
	}
}

func (d *driver) act(decision orchestrator.Event) {
	switch {
	case decision.Step != nil && decision.Step.Action == orchestrator.Choose:
		d.queue(assignment{Step: decision.Step, Candidates: d.gather(decision.Task)})
	case decision.Step != nil:
		d.queue(assignment{Step: decision.Step})
	case decision.Merge != nil:
		d.beginMerge(*decision.Merge)
	case orchestrator.CandidateNumber(decision.Task) == 0 && !d.needed[decision.Task]:
		d.gather(decision.Task)
		delete(d.Past, decision.Task)
	}
}

// gather makes the pasts of a task's candidates its own, and returns the last record of each.
func (d *driver) gather(task string) (records []string) {
	past := d.Past[task]
	for number := range orchestrator.MaxCandidates {
		id := orchestrator.CandidateID(task, number+1)
		if record := d.Past[id].Record; record != "" {
			records = append(records, record)
		}
		past.Lost += d.Past[id].Lost
		delete(d.Past, id)
	}
	d.Past[task] = past
	return records
}

func (d *driver) queue(t assignment) {
	d.Assignments++
	t.Number = d.Assignments
	d.Waiting = append(d.Waiting, &t)
}

func (d *driver) contextOf(t *assignment) workflow.Context {
	if t.Step != nil {
		return d.rounds
	}
	return d.merges
}

// launch starts the assignments that may start, and ends those that never will.
func (d *driver) launch() {
	var held []*assignment
	for len(d.Waiting) > 0 {
		t := d.Waiting[0]
		d.Waiting = d.Waiting[1:]
		switch {
		case d.contextOf(t).Err() != nil:
			d.end(t, activityResult{}, "")
		case t.Step == nil:
			d.start(t, allowance{})
		case len(held) > 0 || d.full():
			held = append(held, t)
		default:
			if g, ok := d.Budget.take(t.Want, min(d.Limit, d.Tasks+d.Candidates)); ok {
				d.start(t, g)
			} else {
				held = append(held, t)
			}
		}
	}
	d.Waiting = held
	if len(held) > 0 && d.rounds.Err() != nil {
		d.launch()
	}
}

// full reports whether the execution starts nothing more. While it has room, it does
// not keep rounds waiting for a merge to end.
func (d *driver) full() bool {
	info := workflow.GetInfo(d.ctx)
	return info.GetCurrentHistoryLength() > maxEvents || info.GetCurrentHistorySize() > maxHistoryBytes ||
		info.GetContinueAsNewSuggested() && d.launched >= minPerSlot*d.Limit && d.merging.Changes == nil
}

func (d *driver) start(t *assignment, g allowance) {
	o := activityInput{runRef: d.runRef, assignment: *t, Allowance: g}
	options := workflow.ActivityOptions{
		StartToCloseTimeout:   longestActivity,
		HeartbeatTimeout:      d.LostAfter,
		WaitForCancellation:   true,
		DisableEagerExecution: true,
		// Each try needs an allowance of its own, so only the workflow can retry.
		RetryPolicy: &temporal.RetryPolicy{MaximumAttempts: 1},
	}
	if t.Step == nil {
		options.TaskQueue = mergeQueue(workflow.GetInfo(d.ctx).TaskQueueName)
	} else {
		owner := orchestrator.RootOf(t.Step.Task)
		o.Past = d.Past[t.Step.Task]
		if owner != t.Step.Task {
			o.Owner = d.Past[owner]
		}
		for _, need := range d.state.Needs(owner) {
			o.Needs = append(o.Needs, d.Past[need].Record)
		}
	}
	d.launched++
	ctx := workflow.WithActivityOptions(d.contextOf(t), options)
	d.await(workflow.ExecuteActivity(ctx, assignmentName, o), func(f workflow.Future) { d.finishTry(t, g, f) })
	d.burst += 1<<10 + len(o.Needs)*len(d.Manifest)
	if d.burst > burstBytes {
		d.burst = 0
		_ = workflow.Sleep(d.ctx, time.Millisecond) // Nothing cancels it.
	}
}

func (d *driver) finishTry(t *assignment, g allowance, activity workflow.Future) {
	var r activityResult
	err := activity.Get(d.ctx, &r)
	if err != nil {
		r.Spending = spendingOf(err)
	}
	t.Tries = append(t.Tries, r.Spending)
	if t.Step != nil {
		d.Budget.settle(g, r.Spending.maxCost())
	}
	if err != nil {
		d.retry(t, err)
	} else {
		d.end(t, r, "")
	}
}

func (d *driver) await(future workflow.Future, then func(workflow.Future)) {
	d.inProgress++
	d.selector.AddFuture(future, func(f workflow.Future) {
		d.inProgress--
		then(f)
	})
}

// spendingOf returns the last that a failed try said of its spending.
func spendingOf(err error) (last spending) {
	// A try that said nothing has sent no request.
	if timeout, ok := errors.AsType[*temporal.TimeoutError](err); ok {
		_ = timeout.LastHeartbeatDetails(&last)
	} else if failed, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		_ = failed.Details(&last)
	}
	return last
}

func (d *driver) retry(t *assignment, err error) {
	why := "its worker was lost"
	if failed, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		why = text.Line(failed.Message(), 1000)
	}
	switch ctx := d.contextOf(t); {
	case ctx.Err() != nil:
		d.end(t, activityResult{}, "")
	case len(t.Tries) >= maxTries || t.isAdmission() && len(t.Tries) >= maxAdmissionTries:
		d.end(t, activityResult{}, why)
	default:
		d.log(entry{Kind: retried, Task: t.task(), Error: why})
		backoff := min(time.Second<<(len(t.Tries)-1), maxBackoff)
		d.await(workflow.NewTimer(ctx, backoff), func(workflow.Future) { d.Waiting = append(d.Waiting, t) })
	}
}

func (t *assignment) isAdmission() bool { return t.Step == nil && t.Merge == nil }

func (t *assignment) task() string {
	if t.Step == nil {
		return ""
	}
	return t.Step.Task
}

// end closes an assignment, which has no record if it was cut short.
func (d *driver) end(t *assignment, r activityResult, lastError string) {
	logged := entry{Kind: ended, Task: t.task(), Record: r.Record, Error: lastError}
	if r.Paused {
		logged.Kind = paused
	}
	switch {
	case t.Step != nil:
		d.endStep(t, r, logged)
	case t.Merge != nil:
		d.endMerge(t, r, logged)
	case r.Record == "" && lastError == "":
		d.feed(entry{Kind: admitted}, orchestrator.Event{})
		return
	default:
		logged.Kind = admitted
		d.log(logged)
		return
	}
	d.consolidate(t.Number, r.Record)
}

func (d *driver) endStep(t *assignment, r activityResult, logged entry) {
	step, past := *t.Step, d.Past[t.Step.Task]
	for try, used := range t.Tries {
		if r.Record == "" || try != r.Author {
			logged.Wasted.Add(used.Usage)
			logged.Unanswered += used.Reserved
			past.Lost += used.maxCost()
		}
	}
	past.Record = cmp.Or(r.Record, past.Record)
	d.Past[step.Task] = past
	if r.Paused {
		d.log(logged)
		// Twice the price of one request pays for several, as few cost their most.
		d.Budget.LastWant = cmp.Or(2*r.Want, d.Budget.LastWant)
		step.Work = cmp.Or(r.Outcome.Work, step.Work)
		d.queue(assignment{Step: &step, Want: r.Want})
		return
	}
	if r.Record == "" {
		r.Outcome = &orchestrator.Outcome{Failure: stripFailure(unfinished(&d.state, logged.Error))}
	}
	d.feed(logged, orchestrator.Event{Kind: orchestrator.KindOutcome, Task: step.Task, Outcome: r.Outcome})
}

// consolidate has the refs of records replaced, now and then, by one for many. A push is
// told of every ref that the remote has, and would slow down as the run went on.
func (d *driver) consolidate(number int, record string) {
	if record == "" {
		return
	}
	if d.LooseRecords == nil {
		d.LooseRecords = map[int]string{}
	}
	d.LooseRecords[number] = record
	if len(d.LooseRecords) < consolidateEvery {
		return
	}
	// It queues with the rounds, so that only so many of them can make refs ahead of it.
	ctx := workflow.WithActivityOptions(d.merges, workflow.ActivityOptions{
		StartToCloseTimeout: longestActivity,
		HeartbeatTimeout:    d.LostAfter,
		RetryPolicy:         &temporal.RetryPolicy{MaximumAttempts: 3},
	})
	// If it fails, the records keep their own refs.
	d.await(workflow.ExecuteActivity(ctx, consolidateName, consolidation{d.runRef, d.LooseRecords}),
		func(workflow.Future) {})
	d.LooseRecords = nil
}
