package toolrouter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"dsr/internal/fault"
	"dsr/internal/text"
	"dsr/internal/toolname"
	"dsr/internal/toolrouter/search"
	"dsr/internal/tools"
)

// MaxFound is how many results a search gives an agent.
const MaxFound = 8

const (
	// How much of a description a search shows. All of a skill's says when to use it.
	toolSummaryWidth  = 160
	skillSummaryWidth = 400
)

type queryInput struct {
	Query string `json:"query" jsonschema:"What you need to do, or a name or category"`
}

type idInput struct {
	ID string `json:"id" jsonschema:"tool:NAME or skill:NAME"`
}

// ownTool returns one of the router's own tools, or the zero Tool.
func (s *Session) ownTool(name string) tools.Tool {
	var tool tools.Tool
	switch name {
	case toolname.Discover:
		tool = tools.New(name, "Search for more tools and skills, which stay hidden until needed. "+
			"Try it before you decide that you lack a capability.", s.discover)
	case toolname.Activate:
		description := "Add a tool to your list, or load a skill's instructions."
		for _, e := range s.advertised() {
			description += "\n" + e.line()
		}
		tool = tools.New(name, description, s.activate)
	case toolname.Deactivate:
		tool = tools.New(name, "Remove a tool that you no longer need from your list.", s.deactivate)
	}
	tool.ReadOnly = true
	return tool
}

func (s *Session) discover(ctx context.Context, in queryInput) tools.Result {
	entries := s.router.all(ctx)
	if ctx.Err() != nil {
		return tools.Failf("%v", context.Cause(ctx))
	}
	s.noteServers(s.router.servers)
	usable := func(e *entry) bool { return e.findable() && s.forbids(e) == nil }
	found := s.router.search(entries, in.Query, MaxFound, usable)
	var lines []string
	for _, e := range found {
		line := e.line()
		if e.skill == nil && s.offers(e.name) {
			line += " (already in your list)"
		} else if e.skill != nil && s.state(e.id) == "" {
			s.changeSkill(e, Discovered)
		}
		lines = append(lines, line)
	}
	switch {
	case len(found) == 0:
		lines = append(lines, "Nothing matches."+overview(entries, usable))
	case s.opts.Allow(toolname.Activate):
		lines = append(lines, fmt.Sprintf("To use one, call %s with its id.", toolname.Activate))
	}
	for _, server := range s.router.servers {
		if _, err := server.client.State(); err != nil {
			lines = append(lines, "Unavailable: "+text.Line(err.Error(), toolSummaryWidth))
		}
	}
	return tools.Result{Text: strings.Join(lines, "\n")}
}

// line describes an entry to a model.
func (e *entry) line() string {
	_, _, description := e.own()
	if e.skill == nil {
		description = text.Line(search.Summary(description), toolSummaryWidth)
	}
	if category := e.category(); category != "" {
		description = "[" + category + "] " + description
	}
	return e.id + " " + text.Line(description, skillSummaryWidth)
}

// overview gives the words that would find something.
func overview(entries []*entry, usable func(*entry) bool) string {
	topics := map[string]bool{}
	for _, e := range entries {
		if usable(e) {
			_, source, _ := e.own()
			topics[cmp.Or(source, "skill")], topics[e.category()] = true, true
		}
	}
	delete(topics, "")
	if len(topics) == 0 {
		return ""
	}
	return " Try other words, or one of these: " + text.Line(strings.Join(slices.Sorted(maps.Keys(topics)), ", "), 1000)
}

// find is [Router.lookup] for a call: if there is no entry, the result says why.
func (s *Session) find(ctx context.Context, id string) (*entry, tools.Result) {
	e, err := s.router.lookup(ctx, id)
	if err == nil {
		err = s.forbids(e)
		if err == nil {
			return e, tools.Result{}
		}
	} else if !errors.Is(err, errPolicy) {
		return nil, tools.Failf("%s", fault.Text(err))
	}
	return nil, tools.Result{Text: fault.Text(err), Failed: true, Refusal: fault.Text(err)}
}

func (s *Session) activate(ctx context.Context, in idInput) tools.Result {
	e, failure := s.find(ctx, in.ID)
	switch {
	case e == nil:
		return failure
	case e.skill != nil && e.skill.Manual:
		return tools.Failf("only the user can load the skill %s", e.name)
	case e.skill != nil:
		instructions, err := s.load(e)
		if err != nil {
			return tools.Failf("%s", fault.Text(err))
		}
		return tools.Result{Text: instructions}
	case !s.offers(e.name):
		s.change(e.id, Active)
	}
	return tools.Result{Text: e.name + " is in your list; call it by that name."}
}

func (s *Session) deactivate(ctx context.Context, in idInput) tools.Result {
	e, failure := s.find(ctx, in.ID)
	if e == nil {
		return failure
	}
	if err := e.changeable(); err != nil {
		return tools.Failf("%s", fault.Text(err))
	}
	s.change(e.id, Inactive)
	return tools.Result{Text: e.name + " is inactive."}
}
