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
	// longestTurn is never reached: a worker ends a task at its own limit.
	longestTurn = 365 * 24 * time.Hour

	// An execution may hold 51,200 events and 50 MB. These leave room for the turns
	// under way to end.
	pageEvents, pageBytes = 25_000, 20 << 20
	// pageWaves is how many turns an execution gives each slot before it ends early,
	// since slots lie idle while it does.
	pageWaves = 16
	// burstBytes is about how much one workflow task schedules. It may send 4 MB.
	burstBytes = 1 << 20
	sealEvery  = 128
)

// driver is one execution of the workflow.
type driver struct {
	page
	state  orchestrator.State
	needed map[string]bool
	// merging never crosses to the next execution: a full one finishes its merge,
	// and leaves the next one due.
	merging  merging
	mergeDue bool

	// Merges outlive a stop that ends the rounds, and the rest outlives both.
	ctx, rounds, merges    workflow.Context
	stopRounds, stopMerges workflow.CancelFunc

	selector  workflow.Selector
	underWay  int // activities and timers
	launched  int
	burst     int
	cancelled bool
}

// drive is the workflow. It does for a fleet what [orchestrator.Run] does for a machine.
func drive(ctx workflow.Context, p page) error {
	d, err := newDriver(ctx, p)
	if err != nil {
		return err
	}
	if d.Turns == 0 {
		d.queue(turn{})
	} else {
		d.tell(entry{Kind: continued}, orchestrator.Event{})
	}
	for {
		if ctx.Err() != nil && !d.cancelled {
			d.cancelled = true
			d.tell(entry{Kind: stopped}, orchestrator.Event{Kind: orchestrator.KindStopped, Failure: cancellation()})
		}
		if d.launch(); d.underWay == 0 {
			break
		}
		d.selector.Select(d.ctx)
	}
	if len(d.Waiting) == 0 && !d.mergeDue {
		return ctx.Err()
	}
	// No activity outlives its execution, so a full one has let them all end.
	if d.State, err = d.state.MarshalBinary(); err != nil {
		return err
	}
	return workflow.NewContinueAsNewError(ctx, workflowName, d.page)
}

func newDriver(ctx workflow.Context, p page) (*driver, error) {
	d := &driver{page: p, needed: map[string]bool{}, selector: workflow.NewSelector(ctx)}
	if err := d.state.UnmarshalBinary(p.State); err != nil {
		return nil, err
	}
	for i := range p.Tasks {
		for _, need := range d.state.Needs(strconv.Itoa(i)) {
			d.needed[need] = true
		}
	}
	if d.Trails == nil {
		d.Trails = map[string]trail{}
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

// tell logs an entry, gives the rules its event, and queues all that they decide.
func (d *driver) tell(logged entry, told orchestrator.Event) {
	logged.Full = d.full()
	d.log(logged)
	d.mergeDue = d.state.Feed(orchestrator.Pace{Tasks: d.Limit, HoldMerge: logged.Full}, d.act, told)
	if stop := d.state.Stopped(); stop != nil && stop.Cause != orchestrator.CauseBudget {
		d.stopRounds()
	}
	if d.cancelled {
		d.stopMerges()
	}
}

func (d *driver) act(decision orchestrator.Event) {
	switch {
	case decision.Step != nil:
		d.queue(turn{Step: decision.Step})
	case decision.Merge != nil:
		d.beginMerge(*decision.Merge)
	case !d.needed[decision.Task]:
		delete(d.Trails, decision.Task)
	}
}

func (d *driver) queue(t turn) {
	d.Turns++
	t.Number = d.Turns
	d.Waiting = append(d.Waiting, &t)
}

func (d *driver) contextOf(t *turn) workflow.Context {
	if t.Step != nil {
		return d.rounds
	}
	return d.merges
}

// launch starts the turns that may start, and ends those that never will.
func (d *driver) launch() {
	var held []*turn
	for len(d.Waiting) > 0 {
		t := d.Waiting[0]
		d.Waiting = d.Waiting[1:]
		switch {
		case d.contextOf(t).Err() != nil:
			d.end(t, receipt{}, "")
		case t.Step == nil:
			d.start(t, grant{})
		case len(held) > 0 || d.full():
			held = append(held, t)
		default:
			if g, ok := d.Purse.take(t.Want, min(d.Limit, d.Tasks)); ok {
				d.start(t, g)
			} else {
				held = append(held, t)
			}
		}
	}
	if d.Waiting = held; len(held) > 0 && d.rounds.Err() != nil {
		d.launch()
	}
}

// full reports whether the execution starts nothing more. While it has room, it does
// not keep rounds waiting for a merge to end.
func (d *driver) full() bool {
	info := workflow.GetInfo(d.ctx)
	return info.GetCurrentHistoryLength() > pageEvents || info.GetCurrentHistorySize() > pageBytes ||
		info.GetContinueAsNewSuggested() && d.launched >= pageWaves*d.Limit && d.merging.Changes == nil
}

func (d *driver) start(t *turn, g grant) {
	o := order{job: d.job, turn: *t, Grant: g}
	options := workflow.ActivityOptions{
		StartToCloseTimeout: longestTurn, HeartbeatTimeout: d.LostAfter, WaitForCancellation: true, DisableEagerExecution: true,
		// Each try needs an allowance of its own, so only the workflow can retry.
		RetryPolicy: &temporal.RetryPolicy{MaximumAttempts: 1},
	}
	if t.Step == nil {
		options.TaskQueue = mergeQueue(workflow.GetInfo(d.ctx).TaskQueueName)
	} else {
		o.Trail = d.Trails[t.Step.Task]
		for _, need := range d.state.Needs(t.Step.Task) {
			o.Needs = append(o.Needs, d.Trails[need].Record)
		}
	}
	d.launched++
	d.await(workflow.ExecuteActivity(workflow.WithActivityOptions(d.contextOf(t), options), turnName, o), func(f workflow.Future) {
		var r receipt
		err := f.Get(d.ctx, &r)
		if err != nil {
			r.Tally = tallyOf(err)
		}
		if t.Tries = append(t.Tries, r.Tally); t.Step != nil {
			d.Purse.settle(g, r.Tally.worst())
		}
		if err != nil {
			d.retry(t, err)
		} else {
			d.end(t, r, "")
		}
	})
	if d.burst += 1<<10 + len(o.Needs)*len(d.Brief); d.burst > burstBytes {
		d.burst = 0
		_ = workflow.Sleep(d.ctx, time.Millisecond) // nothing cancels it
	}
}

func (d *driver) await(future workflow.Future, then func(workflow.Future)) {
	d.underWay++
	d.selector.AddFuture(future, func(f workflow.Future) {
		d.underWay--
		then(f)
	})
}

// tallyOf returns the last that a failed try said of its spending.
func tallyOf(err error) (last tally) {
	// A try that said nothing has sent no request.
	if timeout, ok := errors.AsType[*temporal.TimeoutError](err); ok {
		_ = timeout.LastHeartbeatDetails(&last)
	} else if failed, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		_ = failed.Details(&last)
	}
	return last
}

func (d *driver) retry(t *turn, err error) {
	why := "its worker was lost"
	if failed, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		why = text.Line(failed.Message(), 1000)
	}
	switch ctx := d.contextOf(t); {
	case ctx.Err() != nil:
		d.end(t, receipt{}, "")
	case len(t.Tries) >= maxTries || t.admits() && len(t.Tries) >= maxAdmissionTries:
		d.end(t, receipt{}, why)
	default:
		d.log(entry{Kind: retried, Task: t.task(), Error: why})
		backoff := min(time.Second<<(len(t.Tries)-1), maxBackoff)
		d.await(workflow.NewTimer(ctx, backoff), func(workflow.Future) { d.Waiting = append(d.Waiting, t) })
	}
}

func (t *turn) admits() bool { return t.Step == nil && t.Merge == nil }

func (t *turn) task() string {
	if t.Step == nil {
		return ""
	}
	return t.Step.Task
}

// end closes a turn, which has no record if it was cut short.
func (d *driver) end(t *turn, r receipt, lastError string) {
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
		d.tell(entry{Kind: admitted}, orchestrator.Event{})
		return
	default:
		logged.Kind = admitted
		d.log(logged)
		return
	}
	d.seal(t.Number, r.Record)
}

func (d *driver) endStep(t *turn, r receipt, logged entry) {
	step, past := *t.Step, d.Trails[t.Step.Task]
	for try, used := range t.Tries {
		if r.Record == "" || try != r.Author {
			logged.Wasted.Add(used.Usage)
			logged.Unanswered += used.Reserved
			past.Lost += used.worst()
		}
	}
	past.Record = cmp.Or(r.Record, past.Record)
	d.Trails[step.Task] = past
	if r.Paused {
		d.log(logged)
		// Twice the price of one request pays for several, as few cost their most.
		step.Work, d.Purse.Usual = cmp.Or(r.Outcome.Work, step.Work), cmp.Or(2*r.Want, d.Purse.Usual)
		d.queue(turn{Step: &step, Want: r.Want})
		return
	}
	if r.Record == "" {
		r.Outcome = &orchestrator.Outcome{Failure: lightFailure(cutShort(&d.state, logged.Error))}
	}
	d.tell(logged, orchestrator.Event{Kind: orchestrator.KindOutcome, Task: step.Task, Outcome: r.Outcome})
}

// seal has the refs of records replaced, now and then, by one for many. A push is
// told of every ref that the remote has, and would slow down as the run went on.
func (d *driver) seal(number int, record string) {
	if record == "" {
		return
	}
	if d.Unsealed == nil {
		d.Unsealed = map[int]string{}
	}
	if d.Unsealed[number] = record; len(d.Unsealed) < sealEvery {
		return
	}
	// It queues with the rounds, so that only so many of them can make refs ahead of it.
	ctx := workflow.WithActivityOptions(d.merges, workflow.ActivityOptions{
		StartToCloseTimeout: longestTurn, HeartbeatTimeout: d.LostAfter, RetryPolicy: &temporal.RetryPolicy{MaximumAttempts: 3},
	})
	// If it fails, the records keep their own refs.
	d.await(workflow.ExecuteActivity(ctx, sealName, sealing{d.job, d.Unsealed}), func(workflow.Future) {})
	d.Unsealed = nil
}
