package outside

import (
	"context"
	"encoding/json"
	"strings"

	"dsr/internal/agent"
	"dsr/internal/tools"
)

// toolbox returns the tools of the agent whose model this is. They also answer for the
// calls that an outside program ran itself, so that those count and show like any others.
func (m *model) toolbox(lent agent.Toolbox) agent.Toolbox { return toolbox{lent, m} }

type toolbox struct {
	agent.Toolbox
	model *model
}

func (t toolbox) Find(ctx context.Context, name string) tools.Tool {
	p := t.model.prompt
	if strings.HasPrefix(name, ownPrefix) {
		result := tools.Failf("the run was interrupted before the result of this call was recorded")
		if p != nil && p.own != nil {
			result = tools.Result{Text: p.own.Result, Failed: p.own.Failed}
		}
		run := func(context.Context, json.RawMessage) tools.Result { return result }
		return tools.Tool{Name: name, ReadOnly: true, Run: run}
	}
	tool := t.Toolbox.Find(ctx, name)
	if p == nil || p.waiting == nil {
		return tool
	}
	// A call ends when the program stops waiting for it, as at its own timeout.
	run, waiting := tool.Run, p.waiting.waiting
	tool.Run = func(ctx context.Context, arguments json.RawMessage) tools.Result {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(waiting, cancel)()
		return run(ctx, arguments)
	}
	return tool
}
