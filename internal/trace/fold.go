package trace

import (
	"cmp"
	"crypto/rand"
	"maps"
	"slices"
	"strings"
	"time"

	"dsr/orchestrator"
	"dsr/tiers"
)

// fold turns events into spans: the run, its tasks, their attempts, and within
// those the requests and tool calls. Checks lie under their task.
type fold struct {
	parent span
	emit   func(*span)
	now    time.Time

	run   *span
	runID string
	usage orchestrator.Usage
	tasks map[string]*task
	// attempts holds the event that opened each task's latest conversation, which a resume may go on with.
	attempts map[string]orchestrator.Event
}

// task holds the open spans of a task or a child.
type task struct {
	id            string
	span, attempt *span
	calls         map[string]*span
	// last is the time of the event before, after which the next request was sent.
	last     time.Time
	verified bool
	// cause is why the latest round failed.
	cause orchestrator.Cause
}

func newFold(parent span, emit func(*span)) *fold {
	if parent.TraceID == nil {
		parent.TraceID = newID(16)
	}
	return &fold{parent: parent, emit: emit, tasks: map[string]*task{}, attempts: map[string]orchestrator.Event{}}
}

func newID(size int) id {
	bytes := make([]byte, size)
	_, _ = rand.Read(bytes) // It never fails.
	return bytes
}

func (f *fold) remember(e orchestrator.Event) {
	if e.Kind == orchestrator.KindAttempt {
		f.attempts[e.Task] = orchestrator.Event{Tier: e.Tier, Route: e.Route}
	}
}

func (f *fold) apply(e orchestrator.Event) {
	f.remember(e)
	f.now = e.Time
	if e.Usage != nil {
		f.usage.Add(*e.Usage)
	}
	switch {
	case f.run == nil && e.Run != nil:
		f.startRun(*e.Run)
	case f.run == nil:
	case e.Kind == orchestrator.KindFinished:
		f.finish(e)
	case e.Kind == orchestrator.KindExited:
		f.command(e)
	case e.Kind == orchestrator.KindCommand: // Its span is made when it ends, since several may run at once.
	case e.Task != "":
		f.applyToTask(f.task(e.Task, e.CallID), e)
	}
}

func (f *fold) start(name string, parent *span) *span {
	return &span{
		TraceID:    f.parent.TraceID,
		TraceState: f.parent.TraceState,
		SpanID:     newID(8),
		ParentID:   parent.SpanID,
		Name:       strings.TrimSpace(name),
		Kind:       kindInternal,
		Start:      nanos(f.now),
	}
}

// startOperation starts one of the spans that the GenAI conventions name.
func (f *fold) startOperation(operation, subject string, parent *span) *span {
	s := f.start(operation+" "+subject, parent)
	s.setString("gen_ai.operation.name", operation)
	return s
}

// end sends a span, if there is one. A failure is told by its cause alone, since a message may quote anything.
func (f *fold) end(s *span, cause orchestrator.Cause) {
	if s == nil {
		return
	}
	s.End = max(nanos(f.now), s.Start)
	if cause != "" {
		s.Status.Code = statusError
		s.setString("error.type", string(cause))
	}
	f.emit(s)
}

func causeOf(failure *orchestrator.Failure) orchestrator.Cause {
	if failure == nil {
		return ""
	}
	return failure.Cause
}

func (f *fold) startRun(info orchestrator.RunInfo) {
	f.runID = info.ID
	f.run = f.startOperation("invoke_workflow", "dsr "+info.Command, &f.parent)
	f.run.setString("gen_ai.workflow.name", "dsr "+info.Command)
	f.run.setString("dsr.run.id", info.ID)
}

func (f *fold) finish(e orchestrator.Event) {
	f.run.setString("dsr.status", string(e.Status))
	if e.ExitCode != nil {
		f.run.setInt("process.exit.code", *e.ExitCode)
	}
	cause := causeOf(e.Failure)
	if e.Status != orchestrator.Passed {
		cause = cmp.Or(cause, orchestrator.Cause(e.Status))
	}
	f.endRun(cause)
}

func (f *fold) endRun(cause orchestrator.Cause) {
	if f.run == nil {
		return
	}
	for _, id := range slices.Sorted(maps.Keys(f.tasks)) {
		f.endTask(f.tasks[id], orchestrator.CauseInterrupted)
	}
	setCost(f.run, "dsr.run.cost_usd", f.usage)
	f.end(f.run, cause)
	f.run = nil
}

// task returns a task's state. The first event of a task opens its span, and a child's lies under the call for it.
func (f *fold) task(id, callID string) *task {
	t := f.tasks[id]
	if t != nil {
		return t
	}
	above := f.run
	if parentID := orchestrator.ParentOf(id); parentID != "" {
		parent := f.task(parentID, "") // A task's candidates begin before it has an event of its own.
		above = cmp.Or(parent.calls[callID], parent.span, f.run)
	}
	t = &task{id: id, span: f.start("task", above), calls: map[string]*span{}, last: f.now}
	t.span.setString("dsr.task.id", id)
	f.tasks[id] = t
	return t
}

func (f *fold) applyToTask(t *task, e orchestrator.Event) {
	switch e.Kind {
	case orchestrator.KindAttempt:
		f.endAttempt(t, t.cause)
		t.last = f.now
		f.attempt(t)
	case orchestrator.KindMessage, orchestrator.KindSpent, orchestrator.KindCompacted:
		f.message(t, e)
	case orchestrator.KindCall:
		f.startCall(t, e)
	case orchestrator.KindOutcome:
		t.cause, t.verified = causeOf(e.Outcome.Failure), e.Outcome.Verified
	case orchestrator.KindDone:
		if t.span != nil {
			t.span.setString("dsr.status", string(e.Status))
			t.span.set("dsr.verified", value{Bool: new(t.verified && e.Status == orchestrator.Passed)})
			f.endTask(t, causeOf(e.Failure))
		}
	case orchestrator.KindNotice, orchestrator.KindWarning:
		return // They come in the middle of a request.
	}
	t.last = f.now
}

// attempt returns the span of a task's conversation, opening it if need be.
func (f *fold) attempt(t *task) *span {
	if t.attempt == nil {
		opened := f.attempts[t.id]
		t.attempt = f.startOperation("invoke_agent", "dsr", cmp.Or(t.span, f.run))
		t.attempt.setString("gen_ai.agent.name", "dsr")
		t.attempt.setString("dsr.tier", string(opened.Tier))
		f.setRoute(t.attempt, t, opened.Route)
		t.attempt.Start = nanos(t.last)
	}
	return t.attempt
}

func (f *fold) setRoute(s *span, t *task, route tiers.Route) {
	s.setString("gen_ai.conversation.id", f.runID+"/"+t.id)
	s.setString("gen_ai.provider.name", route.Provider)
	s.setString("gen_ai.request.model", route.Model)
	s.setString("dsr.effort", string(route.Effort))
}

func (f *fold) message(t *task, e orchestrator.Event) {
	if m := e.Message; m != nil && m.Role == orchestrator.Tool {
		var cause orchestrator.Cause
		if m.Failed {
			cause = "tool_error"
		}
		f.end(t.calls[m.CallID], cause)
		delete(t.calls, m.CallID)
	}
	if e.Usage == nil {
		return
	}
	s := f.startOperation("chat", e.Route.Model, f.attempt(t))
	s.Kind, s.Start = kindClient, nanos(t.last)
	f.setRoute(s, t, e.Route)
	s.setInt("gen_ai.usage.input_tokens", e.Usage.InputTokens)
	s.setInt("gen_ai.usage.cache_read.input_tokens", e.Usage.CachedTokens)
	s.setInt("gen_ai.usage.output_tokens", e.Usage.OutputTokens)
	setCost(s, "dsr.cost_usd", *e.Usage)
	f.end(s, "")
}

func setCost(s *span, key string, usage orchestrator.Usage) {
	if !usage.Unpriced {
		s.set(key, value{Double: &usage.CostUSD})
	}
}

func (f *fold) startCall(t *task, e orchestrator.Event) {
	name := cmp.Or(identifier(e.Name), "unknown")
	s := f.startOperation("execute_tool", name, f.attempt(t))
	s.setString("gen_ai.tool.name", name)
	s.setString("gen_ai.tool.call.id", identifier(e.CallID))
	s.setString("gen_ai.tool.type", "function")
	t.calls[e.CallID] = s
}

// identifier returns s, or "" if it is more than a name. A model can put any text there.
func identifier(s string) string {
	const most = 64
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	if len(s) > most || strings.Trim(s, allowed) != "" {
		return ""
	}
	return s
}

// command sends the span of a setup or a check. One that a merge runs for a task that is done lies under the run.
func (f *fold) command(e orchestrator.Event) {
	above := f.run
	if t := f.tasks[e.Task]; t != nil && t.span != nil {
		above = t.span
	}
	s := f.start(e.Name, above)
	s.Start = nanos(f.now.Add(-time.Duration(e.Seconds * float64(time.Second))))
	s.setString("dsr.task.id", e.Task)
	var cause orchestrator.Cause
	if e.ExitCode != nil {
		s.setInt("process.exit.code", *e.ExitCode)
		if *e.ExitCode != 0 {
			cause = "exit_code"
		}
	}
	f.end(s, cause)
}

func (f *fold) endAttempt(t *task, cause orchestrator.Cause) {
	for _, id := range slices.Sorted(maps.Keys(t.calls)) {
		f.end(t.calls[id], orchestrator.CauseInterrupted)
	}
	clear(t.calls)
	f.end(t.attempt, cause)
	t.attempt, t.cause = nil, ""
}

func (f *fold) endTask(t *task, cause orchestrator.Cause) {
	f.endAttempt(t, cause)
	f.end(t.span, cause)
	t.span = nil
}
