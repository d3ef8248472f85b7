// Package agent holds the one agent loop: check the limits, ask the model, run
// its calls, and repeat. A turn is one request to the model, with the tool calls
// of its reply.
//
// An [Agent] changes its [Conversation] only by emitting events, so each step is
// on record before the next begins.
package agent

import (
	"context"
	"errors"

	"golang.org/x/sync/semaphore"

	"dsr/internal/catalog"
	"dsr/internal/llm"
	"dsr/internal/tools"
	"dsr/orchestrator"
	"dsr/prompts"
	"dsr/tiers"
)

// Agent is a model with tools, in a conversation.
type Agent struct {
	Model    llm.Model
	Routes   []tiers.Route
	Prompts  prompts.Set
	Tools    Toolbox
	MaxTurns int
	// Budgets all pay for every request.
	Budgets []Budget
	// Slots bounds how many agents of a run are busy at once. An agent holds one
	// for a request or a call, never while it waits for its children.
	Slots *semaphore.Weighted

	// Scratch, if set, keeps the results that are cut, or replaced by stubs.
	Scratch Scratch
	// Changed, if set, lists the files that the agent has changed, also by commands.
	Changed func(context.Context) []string

	Conversation *Conversation
	// Emit records an event and applies it to Conversation. It is called concurrently.
	Emit func(orchestrator.Event)

	// The context window and the price of the model that last answered.
	window int
	price  *catalog.Price
	// bound says that signed reasoning was found, which a change to the history would void,
	// or that the model keeps the history itself.
	bound bool
	// notJSON holds the ids of the last reply's calls that [Agent.mendJSON] changed.
	notJSON []string
}

// Toolbox is the tools of one agent.
type Toolbox interface {
	// Offer returns the tools to show the model. First is set for the first request.
	Offer(ctx context.Context, first bool) []tools.Tool
	// Find returns a tool that may run now, or one that refuses and says why.
	Find(ctx context.Context, name string) tools.Tool
}

// Tell adds a message from the user, or from dsr on their behalf.
func (a *Agent) Tell(text string) {
	for len(a.Conversation.unanswered) > 0 {
		a.fail(a.Conversation.unanswered[0].ID, "cut-off")
	}
	a.Emit(orchestrator.Event{Kind: orchestrator.KindMessage, Message: new(fromUser(text))})
}

// Run goes on from wherever the conversation stands, until the model answers or a
// tool's result is final. Its error is an [*orchestrator.Failure] that names why
// neither came. With [orchestrator.CauseTurns], the work itself may well be done.
func (a *Agent) Run(ctx context.Context) (answer string, err error) {
	c := a.Conversation
	a.restoreStubbed()
	for err == nil {
		switch last := c.last(); {
		case last.Role == orchestrator.Assistant && c.progress.lastReply == replyAnswer:
			return last.Text, nil
		case ctx.Err() != nil:
			err = ctx.Err()
		case len(c.unanswered) > 0:
			err = a.runCalls(ctx)
		case c.progress.gaveUp != nil:
			return "", c.progress.gaveUp
		case c.endedBy != "":
			return c.finalAnswer, nil
		default:
			err = a.startTurn(ctx)
		}
	}
	if ctx.Err() != nil {
		return "", orchestrator.Interruption(ctx)
	}
	return "", err
}

// startTurn gets the model's next reply, making room for it if need be.
func (a *Agent) startTurn(ctx context.Context) error {
	if failure := a.limitReached(); failure != nil {
		return failure
	}
	if reminder := a.reminder(); reminder != "" {
		a.Tell(reminder)
	}
	a.stubOldResults()
	if a.nearlyFull() {
		// A history that can't shrink may still fit: the provider decides.
		if err := a.compact(ctx, false); err != nil && !overflowed(err) {
			return err
		}
	}
	for {
		refusal := a.requestReply(ctx)
		if !overflowed(refusal) {
			return refusal
		}
		err := a.compact(ctx, true)
		if overflowed(err) {
			return orchestrator.Failf(orchestrator.CauseContext, "%v; %v", refusal, err).
				WithHint("shorten the task, or route it to a model with a larger context window")
		}
		if err != nil {
			return err
		}
	}
}

func (a *Agent) request(ctx context.Context) llm.Request {
	c := a.Conversation
	request := llm.Request{System: c.System, History: c.history, CacheKey: "dsr-" + string(c.Mode)}
	for _, tool := range a.Tools.Offer(ctx, c.replies == 0) {
		offer := llm.Tool{Name: tool.Name, Description: tool.Description, Schema: tool.Schema}
		request.Tools = append(request.Tools, offer)
	}
	return request
}

func (a *Agent) requestReply(ctx context.Context) error {
	reply, err := a.ask(ctx, a.request(ctx))
	if err != nil {
		return err
	}
	reply.Message.Failed = reply.Cut
	a.mendJSON(reply.Message.Calls)
	a.Emit(orchestrator.Event{
		Kind: orchestrator.KindMessage, Message: &reply.Message, Route: reply.Route, Usage: &reply.Usage,
	})
	return nil
}

// ask sends a request and pays for it. The caller records the reply's usage.
func (a *Agent) ask(ctx context.Context, request llm.Request) (llm.Reply, error) {
	if err := a.Slots.Acquire(ctx, 1); err != nil {
		return llm.Reply{}, err
	}
	defer a.Slots.Release(1)
	meter := &meter{budgets: a.Budgets, emit: a.Emit}
	request.Routes, request.Meter = a.Routes, meter
	request.Notify = func(text string) { a.Emit(orchestrator.Event{Kind: orchestrator.KindNotice, Text: text}) }
	reply, err := a.Model.Complete(ctx, request)
	if err == nil {
		meter.settle(reply.Usage.CostUSD)
		a.window, a.price = reply.Window, reply.Price
		a.bound = a.bound || reply.Stateful
	}
	return reply, err
}

func overflowed(err error) bool {
	failure, ok := errors.AsType[*orchestrator.Failure](err)
	return ok && failure.Cause == orchestrator.CauseContext
}
