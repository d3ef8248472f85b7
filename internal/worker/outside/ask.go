package outside

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"dsr/internal/catalog"
	"dsr/internal/clock"
	"dsr/internal/fault"
	"dsr/internal/llm"
	"dsr/internal/text"
	"dsr/internal/toolname"
	"dsr/internal/tools"
	"dsr/internal/worker"
	"dsr/internal/worker/outside/driver"
	"dsr/orchestrator"
	"dsr/tiers"
)

// unknownReset is how long a plan is left alone when its agent does not say when the limit lifts.
const unknownReset = 15 * time.Minute

// askAgent gets the next reply from an outside agent. It starts the program, and starts
// it again after a crash or a hang, for a session that is lost, and when a plan's limit lifts.
func (m *model) askAgent(ctx context.Context, route tiers.Route, req llm.Request) (llm.Reply, error) {
	restarts, giveUp := min(m.limits.Retries, 1), time.Now().Add(m.limits.MaxWait)
	for {
		if err := m.awaitReset(ctx, route, req, giveUp); err != nil {
			return llm.Reply{}, err
		}
		if err := m.tell(ctx, route, req); err != nil {
			return llm.Reply{}, err
		}
		p := m.prompt
		reply, err := p.next(ctx, req)
		if err == nil {
			m.afterReply(reply)
			return reply, nil
		}
		err = m.afterFailure(err)

		limit, limited := errors.AsType[*driver.LimitError](err)
		switch ended := errors.Is(err, driver.ErrEnded); {
		case ctx.Err() != nil:
			return llm.Reply{}, context.Cause(ctx)
		case limited:
			m.agents.setLimit(route.Provider, resetOf(limit))
		case ended && !p.opened && p.mark.Session != "":
			m.lost = p.mark.Session
			req.Notify(nameOf(route) + ": its session can't be continued here; starting another with the story so far")
		case (ended || errors.Is(err, errHung)) && restarts > 0:
			restarts--
			req.Notify(fmt.Sprintf("%s: %v; starting it again", nameOf(route), err))
		default:
			return llm.Reply{}, err
		}
	}
}

func resetOf(limit *driver.LimitError) time.Time {
	now := time.Now()
	switch {
	case limit.Reset.IsZero():
		return now.Add(unknownReset)
	case limit.Reset.Before(now): // the clocks differ
		return now.Add(10 * time.Second)
	}
	return limit.Reset
}

// awaitReset waits for a plan's limit to lift, unless there is a fallback or that is past giveUp.
func (m *model) awaitReset(ctx context.Context, route tiers.Route, req llm.Request, giveUp time.Time) error {
	reset := m.agents.limitedUntil(route.Provider)
	wait := time.Until(reset)
	if wait <= 0 || m.prompt != nil {
		return nil
	}
	news := "the plan's limit is reached until " + reset.Format("Jan 2 15:04 MST")
	if req.HasFallback || reset.After(giveUp) {
		return fault.Errorf("%s", news).WithHint("run dsr resume after that, add a fallback route, or raise limits.maxWait")
	}
	req.Notify(fmt.Sprintf("%s: %s; waiting %v", nameOf(route), news, wait.Round(time.Second)))
	return m.idle(func() error { return clock.Sleep(ctx, wait) })
}

// tell gives what is new in a conversation to the program that waits for it, or else starts one.
func (m *model) tell(ctx context.Context, route tiers.Route, req llm.Request) error {
	if m.prompt != nil && m.prompt.continues(route, req) {
		m.prompt.deliver(req.History.Messages())
		return nil
	}
	m.close()
	program, err := m.agents.find(route, m.providers[route.Provider])
	if err != nil {
		return err
	}
	if program.UsesLogin() {
		if err := refuseUnderBudget(ctx, route, req.Meter); err != nil {
			return err
		}
	}
	p := &prompt{
		model: m, program: program, relay: m.agents.opts.Client.NewRelay(),
		asked: route, used: route, system: req.System, tools: toolNames(req),
	}
	p.used.Effort = m.effort(program, route)
	m.announceEffort(req, route, p.used.Effort)
	mark, unseen := findBookmark(req.History.Messages(), nameOf(route))
	if mark.Session == m.lost {
		mark, unseen = bookmark{}, req.History.Messages()
	}
	p.mark = mark

	if err := m.start(ctx, p, req, unseen); err != nil {
		p.release()
		return err
	}
	m.prompt = p
	return nil
}

func (m *model) start(ctx context.Context, p *prompt, req llm.Request, unseen []orchestrator.Message) error {
	place, err := m.takePlace(ctx, p.program, req)
	if err != nil {
		return err
	}
	p.placed = place != nil
	if p.placed {
		p.held = append(p.held, func() { _ = place.Close() }) // that unlocks it, whatever the error
	}
	l := m.launchOf(p, req, unseen)
	if l.writes() {
		end, err := m.watchChanges(ctx)
		if err != nil {
			return err
		}
		p.held = append(p.held, end)
	}
	p.process, err = l.start(ctx)
	return err
}

// watchChanges has the site count a program that changes files by itself as one long command.
func (m *model) watchChanges(ctx context.Context) (end func(), err error) {
	began, ended, done := make(chan struct{}), make(chan struct{}), make(chan tools.Result, 1)
	wait := func(context.Context, json.RawMessage) tools.Result {
		close(began)
		<-ended
		return tools.Result{}
	}
	watched := m.site.watch(tools.Tool{Name: toolname.Bash, Run: wait})
	go func() { done <- watched.Run(ctx, json.RawMessage("{}")) }()
	select {
	case <-began:
		return func() { close(ended); <-done }, nil
	case refused := <-done:
		return nil, orchestrator.AsFailure(cmp.Or(refused.Err, errors.New(refused.Text)))
	}
}

func refuseUnderBudget(ctx context.Context, route tiers.Route, meter llm.Meter) error {
	_, err := meter.Reserve(ctx, llm.Quote{Route: route})
	if failure := orchestrator.AsFailure(err); err != nil && failure.Cause.ExitCode() == orchestrator.ExitBudget {
		why := NoBudget(route)
		return orchestrator.Failf(failure.Cause, "%v", why).WithHint("%s", fault.Hint(why))
	}
	return err
}

// NoBudget says why a route that runs on its agent's own login can't be used under a budget.
func NoBudget(route tiers.Route) error {
	return fault.Errorf("%s runs on its own login, whose cost is unknown, so no budget can hold", nameOf(route)).
		WithHint("run without a budget, or give it a key: dsr config set providers.%s.apiKeyEnv NAME", route.Provider)
}

// effort returns the nearest to a route's that its agent and its model take.
func (m *model) effort(p *program, route tiers.Route) tiers.Effort {
	offered := p.driver.Traits().Efforts
	if offered == nil {
		return route.Effort
	}
	if known := m.models.Lookup(p.name, p.Endpoint().Type, route.Model).Efforts; known != nil {
		offered = slices.DeleteFunc(slices.Clone(known), func(e tiers.Effort) bool { return e == tiers.Off })
	}
	return route.Effort.Nearest(offered)
}

func (m *model) takePlace(ctx context.Context, p *program, req llm.Request) (*flock.Flock, error) {
	places, err := m.agents.placesOf(p)
	if len(places) == 0 {
		return nil, err
	}
	place, err := places.try()
	if place != nil || err != nil {
		return place, err
	}
	req.Notify(fmt.Sprintf("%s: waiting for a turn, with %d at work (maxConcurrent)", p.name, len(places)))
	defer worker.Queued(ctx)()
	err = m.idle(func() (err error) {
		place, err = places.await(ctx)
		return err
	})
	return place, err
}

func (m *model) launchOf(p *prompt, req llm.Request, unseen []orchestrator.Message) launch {
	mask := m.site.mask
	job := driver.Job{
		Effort: p.used.Effort, System: mask(req.System), Prompt: mask(recap(unseen)), Session: p.mark.Session,
		Tools: p.tools, Dir: m.site.cell.Dir(), Retries: m.limits.Retries,
		BaseURL: p.program.BaseURL, API: p.program.Endpoint().Type,
	}
	if p.asked.Model != catalog.AgentDefault {
		job.Model = p.asked.Model
	}
	return launch{
		program: p.program, job: job, tools: req.Tools, cell: m.site.cell, trusted: m.agents.opts.Trust,
		folder: filepath.Join(m.site.folder, url.PathEscape(p.program.name)),
	}
}

// afterReply ends a program that has answered. It also ends one that holds a place and is
// to wait for children, which may need that place. Its session goes on when they are done.
func (m *model) afterReply(reply llm.Reply) {
	p, calls := m.prompt, reply.Message.Calls
	switch {
	case len(calls) == 0:
		p.stop(exitGrace)
		m.prompt = nil
	case calls[0].Name == toolname.Subagent && p.placed:
		m.close()
	}
}

// afterFailure ends the program, and adds to an error what its end shows.
func (m *model) afterFailure(err error) error {
	p := m.prompt
	m.prompt = nil
	if errors.Is(err, driver.ErrEnded) {
		p.stop(exitGrace)
	} else {
		p.stop(0)
	}
	var hint string
	if refused := p.result.RefusedHosts; len(refused) > 0 {
		hint = fmt.Sprintf("it was refused %s; if it needs that, add it to providers.%s.hosts",
			strings.Join(refused, ", "), p.program.name)
	}

	failure, known := errors.AsType[*orchestrator.Failure](err)
	switch {
	case known && failure.Cause == orchestrator.CauseContext:
		m.lost = p.mark.Session // dsr's own compaction can only help a new one
	case errors.Is(err, errHung):
		return fault.Wrap(err).WithHint("if it is only slow, raise limits.outputTimeout")
	case errors.Is(err, driver.ErrEnded) && p.err != nil && !errors.Is(p.err, context.Canceled):
		return p.err
	case errors.Is(err, driver.ErrEnded):
		return fault.Errorf("%w (%s)", err, describeExit(p.result)).WithHint("%s", hint)
	case known && !strings.HasPrefix(failure.Message, p.program.name+"/") && failure.Cause == orchestrator.CauseRoute:
		named := orchestrator.Failf(failure.Cause, "%s: %s", nameOf(p.asked), text.Line(failure.Message, 600))
		named.Hint = strings.Trim(failure.Hint+"\n"+hint, "\n")
		return named
	}
	return err
}
