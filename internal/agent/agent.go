// Package agent holds the one agent loop: check the limits, ask the model, run
// its calls, and repeat.
//
// An [Agent] changes its [Conversation] only by emitting events, so each step is
// on record before the next begins.
package agent

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"golang.org/x/sync/semaphore"

	"dsr/internal/llm"
	"dsr/internal/tools"
	"dsr/orchestrator"
	"dsr/prompts"
	"dsr/tiers"
)

const (
	warnRepeats  = 3
	stuckRepeats = 6
	stuckCuts    = 3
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

	Conversation *Conversation
	// Emit records an event and applies it to Conversation. It is called concurrently.
	Emit func(orchestrator.Event)

	window int // of the model that last answered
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
		a.answer(a.Conversation.unanswered[0], a.cutOff())
	}
	a.Emit(orchestrator.Event{Kind: orchestrator.KindMessage, Message: &orchestrator.Message{Role: orchestrator.User, Text: text}})
}

// Run goes on from wherever the conversation stands until the model answers.
// Its error is an [*orchestrator.Failure] that names why it did not.
func (a *Agent) Run(ctx context.Context) (answer string, err error) {
	c := a.Conversation
	for err == nil {
		switch last := c.last(); {
		case last.Role == orchestrator.Assistant && len(last.Calls) == 0 && !c.cut:
			return last.Text, checkAnswer(last.Text)
		case ctx.Err() != nil:
			err = ctx.Err()
		case len(c.unanswered) > 0:
			err = a.runCalls(ctx)
		case c.round.gaveUp != nil:
			return "", c.round.gaveUp
		case c.round.repeats >= stuckRepeats:
			return "", orchestrator.Failf(orchestrator.CauseStuck, "stuck: the same call had the same result %d times", c.round.repeats)
		case c.round.cuts >= stuckCuts:
			return "", orchestrator.Failf(orchestrator.CauseStuck, "stuck: the output limit cut %d replies in a row", c.round.cuts)
		case c.round.turns >= a.MaxTurns:
			return "", orchestrator.Failf(orchestrator.CauseTurns, "no answer within the limit of %d turns (--max-turns)", a.MaxTurns)
		case last.Role == orchestrator.Assistant:
			a.Tell(a.Prompts.Text("cut"))
		case last.Role == orchestrator.Tool && c.round.repeats >= warnRepeats:
			a.Tell(a.Prompts.Text("repeat", "count", strconv.Itoa(c.round.repeats)))
		default:
			err = a.turn(ctx)
		}
	}
	if ctx.Err() != nil {
		return "", orchestrator.Interruption(ctx)
	}
	return "", err
}

// checkAnswer fails a tool call that the server left as text: nothing was done.
func checkAnswer(answer string) error {
	for tag := range strings.FieldsSeq("<tool_call> <function= [TOOL_CALLS] <|python_tag|> <｜tool▁call <｜DSML｜") {
		if strings.HasPrefix(strings.TrimSpace(answer), tag) {
			return orchestrator.Failf(orchestrator.CauseStuck, "the reply is a tool call that the server did not parse").
				WithHint("start llama.cpp with --jinja, or vLLM with --enable-auto-tool-choice and a --tool-call-parser")
		}
	}
	return nil
}

// turn gets the model's next reply, making room for it if need be.
func (a *Agent) turn(ctx context.Context) error {
	if a.nearlyFull() {
		// A history that can't shrink may still fit: the provider decides.
		if err := a.compact(ctx); err != nil && !overflowed(err) {
			return err
		}
	}
	for {
		err := a.reply(ctx)
		if !overflowed(err) {
			return err
		}
		if stuck := a.compact(ctx); overflowed(stuck) {
			return orchestrator.Failf(orchestrator.CauseContext, "%v; %v", err, stuck).
				WithHint("shorten the task, or route it to a model with a larger context window")
		} else if stuck != nil {
			return stuck
		}
	}
}

func (a *Agent) reply(ctx context.Context) error {
	c := a.Conversation
	request := llm.Request{System: c.System, History: c.history, CacheKey: "dsr-" + string(c.Mode)}
	for _, tool := range a.Tools.Offer(ctx, c.replies == 0) {
		request.Tools = append(request.Tools, llm.Tool{Name: tool.Name, Description: tool.Description, Schema: tool.Schema})
	}
	reply, err := a.ask(ctx, request)
	if err != nil {
		return err
	}
	reply.Message.Failed = reply.Cut
	a.Emit(orchestrator.Event{Kind: orchestrator.KindMessage, Message: &reply.Message, Route: reply.Route, Usage: &reply.Usage})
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
		a.window = reply.Window
	}
	return reply, err
}

func overflowed(err error) bool {
	failure, ok := errors.AsType[*orchestrator.Failure](err)
	return ok && failure.Cause == orchestrator.CauseContext
}
