package outside

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"dsr/internal/llm"
	"dsr/internal/text"
	"dsr/internal/toolname"
	"dsr/internal/worker/outside/driver"
	"dsr/orchestrator"
	"dsr/tiers"
)

const (
	// ownPrefix begins the name of a call that the agent ran itself, so that dsr never runs it.
	ownPrefix = "own_"
	// maxIdleRequests bounds the requests in a row that lead to no call and no answer.
	maxIdleRequests = 30
	maxOwnResult    = 16 << 10
)

// errHung is the end of a program that went silent.
var errHung = errors.New("it hung")

// A prompt is a program at work, as dsr's loop sees it: a series of replies.
type prompt struct {
	*process
	model   *model
	program *program
	relay   *llm.Relay
	// held are given back once the program has ended.
	held []func()

	// asked, system and tools are what it was started with, and used is the route that it takes.
	asked, used tiers.Route
	system      string
	tools       []string
	mark        bookmark
	// placed says that it has one of a bounded number of places.
	placed bool
	// opened says that it got as far as opening its session.
	opened bool

	// last is the call of the last reply. If dsr is to run it, waiting is set, and otherwise own.
	last    orchestrator.Call
	waiting *call
	own     *driver.OwnCall
	// lent names the tools that dsr has run, and that the agent has yet to report as calls of its own.
	lent []string
	// untold holds dsr's words to the agent, until there is a result to add them to.
	untold []string

	// servedSize is the size of the last request that was served. Refusal is set if a later one was not.
	servedSize int
	refusal    *orchestrator.Failure
}

// A draft is the reply that a prompt is working towards.
type draft struct {
	request         llm.Request
	text, reasoning []string
	// usage has yet to be settled with the request's meter.
	usage              *orchestrator.Usage
	requests, failures int
}

// continues reports whether a request is the next turn of this prompt's conversation.
func (p *prompt) continues(route tiers.Route, req llm.Request) bool {
	return route == p.asked && req.System == p.system && slices.Equal(toolNames(req), p.tools) &&
		p.resultIn(req.History.Messages()) >= 0
}

// resultIn returns the index of the last call's result, if the conversation has no reply after it, or -1.
func (p *prompt) resultIn(messages []orchestrator.Message) int {
	for i, m := range slices.Backward(messages) {
		if m.Role == orchestrator.Assistant {
			break
		}
		if m.CallID == p.last.ID && m.Role == orchestrator.Tool {
			return i
		}
	}
	return -1
}

// deliver gives the agent the result that it waits for, with whatever dsr has said since.
func (p *prompt) deliver(messages []orchestrator.Message) {
	at := p.resultIn(messages)
	for _, m := range messages[at+1:] {
		p.untold = append(p.untold, m.Text)
	}
	if p.waiting != nil {
		result := messages[at]
		result.Text = strings.Join(append([]string{result.Text}, p.untold...), "\n\n")
		p.waiting.result <- result
		p.untold = nil
	}
	p.waiting, p.own = nil, nil
}

// next follows the program until it makes a call or answers.
func (p *prompt) next(ctx context.Context, req llm.Request) (llm.Reply, error) {
	d := &draft{request: req}
	limit := p.model.limits.OutputTimeout
	silence := time.NewTimer(limit)
	defer silence.Stop()
	for {
		var reply *llm.Reply
		var err error
		select {
		case e := <-p.inbox.events:
			reply, err = p.take(ctx, d, e)
		case <-p.output:
		case <-silence.C:
			err = fmt.Errorf("%w: nothing came from it for %v", errHung, limit)
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
		if reply != nil {
			return *reply, nil
		}
		if err == nil && d.requests > maxIdleRequests {
			err = orchestrator.Failf(orchestrator.CauseStuck, "stuck: %d requests led to no call and no answer", d.requests)
		}
		if err != nil {
			p.settle(d)
			return llm.Reply{}, err
		}
		silence.Reset(limit)
	}
}

// take acts on an event, and returns the reply if that completes it.
func (p *prompt) take(ctx context.Context, d *draft, e event) (*llm.Reply, error) {
	switch {
	case e.exchange != nil:
		return nil, p.send(ctx, d, e.exchange)
	case e.call != nil:
		p.last, p.waiting = e.call.Call, e.call
		if p.program.driver.Traits().OwnTools {
			p.lent = append(p.lent, e.call.Name)
		}
		return p.reply(d, strings.Join(d.text, "\n\n"), p.last), nil
	case e.step != nil:
		p.note(d, *e.step)
		if e.step.Own == nil || p.wasLent(e.step.Own) {
			return nil, nil
		}
		p.last, p.own = newCall(ownPrefix+e.step.Own.Name, e.step.Own.Arguments), e.step.Own
		p.own.Result = text.Clip(p.own.Result, maxOwnResult)
		return p.reply(d, strings.Join(d.text, "\n\n"), p.last), nil
	case p.refusal != nil: // whatever the agent made of it
		return nil, p.refusal
	case e.end.err != nil:
		return nil, e.end.err
	}
	return p.reply(d, e.end.answer), nil
}

func (p *prompt) note(d *draft, step driver.Step) {
	if step.Session != "" {
		p.mark.Session, p.opened = step.Session, true
		p.used.Model = cmp.Or(step.Model, p.used.Model)
	}
	if strings.TrimSpace(step.Text) != "" {
		d.text = append(d.text, step.Text)
	}
	if step.Reasoning != "" {
		d.reasoning = append(d.reasoning, step.Reasoning)
	}
	if step.Effort != nil {
		p.used.Effort = *step.Effort
		p.model.announceEffort(d.request, p.asked, p.used.Effort)
	}
	if step.Notice != "" {
		d.request.Notify(nameOf(p.asked) + ": " + text.Line(step.Notice, 400))
	}
	if step.Refusal != "" {
		p.model.site.emit(orchestrator.Event{Kind: orchestrator.KindRefused, Text: step.Refusal})
	}
	if step.Usage != nil && p.program.UsesLogin() {
		p.count(d, *step.Usage, step.Total)
	}
}

// count adds the agent's own count of tokens, which is all that there is of a login's use.
func (p *prompt) count(d *draft, used orchestrator.Usage, total bool) {
	if total {
		before := cmp.Or(p.mark.Counted, &orchestrator.Usage{})
		p.mark.Counted = new(used)
		used.InputTokens = max(used.InputTokens-before.InputTokens, 0)
		used.CachedTokens = max(used.CachedTokens-before.CachedTokens, 0)
		used.OutputTokens = max(used.OutputTokens-before.OutputTokens, 0)
	}
	if used.InputTokens > 0 {
		d.requests++
	}
	d.usage = cmp.Or(d.usage, &orchestrator.Usage{Unpriced: true})
	d.usage.Add(used)
}

// wasLent reports whether a call that the agent takes for its own is one that dsr ran for it.
// A command that was not has gone round the stand-in shell.
func (p *prompt) wasLent(own *driver.OwnCall) bool {
	i := slices.IndexFunc(p.lent, func(name string) bool { return name == own.Name || own.Name == driver.OtherTool })
	if i >= 0 {
		p.lent = slices.Delete(p.lent, i, i+1)
		return true
	}
	if own.Name == toolname.Bash && !own.Failed {
		p.model.warnOnce(fmt.Sprintf("%s ran a command by itself, and not through dsr's shell; "+
			"its commands can read its login or its stand-in key, and reach its hosts", p.program.name))
	}
	return false
}

// send relays one of the program's requests to the provider.
func (p *prompt) send(ctx context.Context, d *draft, x *exchange) error {
	p.settle(d)
	d.requests++
	relaying, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(x.in.Context(), cancel)()
	req := d.request
	req.Routes = []tiers.Route{p.used}
	body := maskJSON(x.body, p.model.site.mask)
	reply, err := p.relay.Send(relaying, x.w, x.in, body, req)

	passed, wasPassed := errors.AsType[*llm.PassedOnError](err)
	x.done <- err == nil || wasPassed && passed.Whole
	switch {
	case err == nil:
		p.used, p.servedSize, p.refusal = reply.Route, len(body), nil
		d.usage, d.failures = &reply.Usage, 0
	case wasPassed:
		// A smaller request is on the side, as for a title, and the agent does without it.
		if len(body) >= p.servedSize {
			p.refusal = passed.Failure
		}
		d.failures++
		if d.failures > p.model.limits.Retries+1 {
			return passed.Failure
		}
	case relaying.Err() == nil || ctx.Err() != nil: // otherwise the program took its request back
		return err
	}
	return nil
}

// settle records what was used by a request that led to no reply.
func (p *prompt) settle(d *draft) {
	if d.usage != nil {
		d.request.Meter.Waste(p.used, *d.usage)
		d.usage = nil
	}
}

func (p *prompt) reply(d *draft, words string, calls ...orchestrator.Call) *llm.Reply {
	var mark json.RawMessage
	if len(calls) == 0 || p.program.driver.Traits().SavesSteps {
		p.mark.Version = bookmarkVersion
		mark, _ = json.Marshal(p.mark) // it can't fail
	}
	return &llm.Reply{
		Message: orchestrator.Message{
			Role: orchestrator.Assistant, Text: words, Reasoning: strings.Join(d.reasoning, "\n\n"), Calls: calls,
			Origin: nameOf(p.asked), Native: mark,
		},
		Route: p.used, Stateful: true,
		Usage: *cmp.Or(d.usage, &orchestrator.Usage{Unpriced: p.program.UsesLogin()}),
	}
}

// stop ends the program, and gives back what it held.
func (p *prompt) stop(grace time.Duration) {
	p.process.stop(grace)
	p.release()
}

func (p *prompt) release() {
	for _, release := range p.held {
		release()
	}
}

func nameOf(route tiers.Route) string { return route.Provider + "/" + route.Model }

func toolNames(req llm.Request) []string {
	names := make([]string, len(req.Tools))
	for i, tool := range req.Tools {
		names[i] = tool.Name
	}
	return names
}
