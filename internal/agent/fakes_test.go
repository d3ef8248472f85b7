package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sync/semaphore"

	"dsr/internal/llm"
	"dsr/internal/tools"
	"dsr/orchestrator"
)

// rig is an agent with a scripted model, fake tools and a journal in memory.
type rig struct {
	*Agent
	t *testing.T
	// script gives the reply to each request, counted from 0.
	script   func(n int, request llm.Request) (llm.Reply, error)
	requests []llm.Request
	toolbox  []tools.Tool

	mu     sync.Mutex
	events []orchestrator.Event
	ran    []string // each call that reached a tool: its name and arguments
}

// newRig returns an agent that has its task, and whose model repeats its last reply.
func newRig(t *testing.T, replies ...llm.Reply) *rig {
	r := &rig{t: t, toolbox: []tools.Tool{GiveUpTool()}}
	r.script = func(n int, _ llm.Request) (llm.Reply, error) { return replies[min(n, len(replies)-1)], nil }
	r.resume()
	r.Tell("the task")
	return r
}

// resume puts a new agent in place of the old, with only the journal to go by.
func (r *rig) resume() {
	r.Agent = &Agent{
		Model: r, Tools: r, MaxTurns: 100, Slots: semaphore.NewWeighted(1), Emit: r.record,
		Conversation: NewConversation(orchestrator.Event{Text: "the system prompt"}),
	}
	for _, e := range r.events {
		r.Conversation.Apply(e)
	}
}

func (r *rig) record(e orchestrator.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.events = append(r.events, e)
	r.Conversation.Apply(e)
}

func (r *rig) Complete(_ context.Context, request llm.Request) (llm.Reply, error) {
	n, messages := len(r.requests), request.History.Messages()
	request.History = new(llm.History)
	request.History.Append(messages...)
	r.requests = append(r.requests, request)
	reply, err := r.script(n, request)
	reply.Message.Role, reply.Message.Calls = orchestrator.Assistant, slices.Clone(reply.Message.Calls)
	for i := range reply.Message.Calls {
		reply.Message.Calls[i].ID = fmt.Sprintf("call-%d-%d", n, i)
	}
	return reply, err
}

func (r *rig) Offer(context.Context, bool) []tools.Tool { return r.toolbox }

func (r *rig) Find(_ context.Context, name string) tools.Tool {
	for _, tool := range r.toolbox {
		if tool.Name == name {
			return tool
		}
	}
	return tools.Tool{Name: name, Run: func(context.Context, json.RawMessage) tools.Result {
		return tools.Failf("there is no tool %q", name)
	}}
}

// add gives the agent a tool that always has one result.
func (r *rig) add(name string, result tools.Result) {
	run := func(_ context.Context, arguments json.RawMessage) tools.Result {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.ran = append(r.ran, name+" "+string(arguments))
		return result
	}
	r.toolbox = append(r.toolbox, tools.Tool{Name: name, Run: run})
}

func (r *rig) answers(want string) {
	r.t.Helper()
	if got, err := r.Run(r.t.Context()); got != want || err != nil {
		r.t.Fatalf("got %q, %v; want %q", got, err, want)
	}
}

func (r *rig) fails(cause orchestrator.Cause, requests int) {
	r.t.Helper()
	_, err := r.Run(r.t.Context())
	failure, _ := errors.AsType[*orchestrator.Failure](err)
	if failure == nil || failure.Cause != cause || len(r.requests) != requests {
		r.t.Fatalf("got %v after %d requests; want %s after %d", err, len(r.requests), cause, requests)
	}
}

// told returns the numbers of the requests whose last message holds a text.
func (r *rig) told(text string) (numbers []int) {
	for n, request := range r.requests {
		messages := request.History.Messages()
		if strings.Contains(messages[len(messages)-1].Text, text) {
			numbers = append(numbers, n)
		}
	}
	return numbers
}

func says(text string) llm.Reply { return llm.Reply{Message: orchestrator.Message{Text: text}} }

// calls returns a reply of calls, each a name, a space and its arguments.
func calls(each ...string) (reply llm.Reply) {
	for _, call := range each {
		name, arguments, _ := strings.Cut(call, " ")
		reply.Message.Calls = append(reply.Message.Calls, orchestrator.Call{Name: name, Arguments: arguments})
	}
	return reply
}

func equal[T comparable](t *testing.T, got []T, want ...T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
