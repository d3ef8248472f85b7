package mcpserver

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"dsr/internal/journal"
	"dsr/internal/render"
	"dsr/internal/report"
	"dsr/internal/run"
	"dsr/orchestrator"
	"dsr/scoring"
	"dsr/tiers"
)

type scoreOutput struct {
	Score float64      `json:"score"`
	Tier  tiers.Tier   `json:"tier"`
	Mode  scoring.Mode `json:"mode"`
	tiers.Route
	Reasons []string `json:"reasons"`
}

// run runs a plan for a call, and tells the caller how it goes if it asked.
func (s *server) run(
	ctx context.Context,
	call *mcp.CallToolRequest,
	plan orchestrator.Plan,
	request run.Request,
) (*report.Result, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(s.stopping, func() { cancel(context.Cause(s.stopping)) })()

	w := &watcher{run: report.New(), total: len(plan.Tasks), news: make(chan string, 64)}
	told := make(chan struct{})
	go func() {
		defer close(told)
		relay(w.news, func(progress mcp.ProgressNotificationParams) {
			progress.ProgressToken = call.Params.GetProgressToken()
			if progress.ProgressToken != nil {
				_ = call.Session.NotifyProgress(ctx, &progress) // a caller that has left cancels the call
			}
		})
	}()
	request.Info.ID, request.Info.Flags, request.Info.Budget = journal.NewID(), s.Flags, s.Budget
	request.Budget, request.OneOfMany = s.budget, true
	err := s.Runner.Run(ctx, plan, request, w)
	close(w.news)
	<-told
	if err != nil {
		return nil, err
	}
	return w.run.Final(), nil
}

// watcher folds a run's events, and passes some on as progress. A slow caller
// misses progress rather than holding the run up.
type watcher struct {
	run         *report.Run
	done, total int
	news        chan string
}

func (w *watcher) Replay(e orchestrator.Event) { w.run.Apply(e) }

func (w *watcher) Observe(e orchestrator.Event) {
	w.run.Apply(e)
	var what string
	switch e.Kind {
	case orchestrator.KindAttempt:
		what = fmt.Sprintf("%s tier, %s", e.Tier, e.Route)
	case orchestrator.KindCall, orchestrator.KindCommand, orchestrator.KindNotice:
		what = e.Name + " " + e.Text
	case orchestrator.KindDone:
		what = string(e.Status)
		if !strings.Contains(e.Task, "/") {
			w.done++
		}
	default:
		return
	}
	message := render.Line(fmt.Sprintf("[%d/%d] %s: %s", w.done, w.total, e.Task, what), 160)
	select {
	case w.news <- message:
	default:
	}
}

// heartbeat is well under the minute after which clients give up on a silent call.
const heartbeat = 10 * time.Second

// relay sends each piece of news, and the last again whenever there has been none for a while.
func relay(news <-chan string, send func(mcp.ProgressNotificationParams)) {
	progress := mcp.ProgressNotificationParams{Message: "starting"}
	for {
		select {
		case message, more := <-news:
			if !more {
				return
			}
			progress.Message = message
		case <-time.After(heartbeat):
		}
		progress.Progress++ // It must rise with each message, and how many there will be is unknown.
		send(progress)
	}
}

func reply(result *report.Result, text string) *mcp.CallToolResult {
	return &mcp.CallToolResult{
		Content:           content(text),
		StructuredContent: result,
		IsError:           result.Status != orchestrator.Passed,
	}
}

func summary(result *report.Result, applied bool) string {
	text := render.Screen{}.TaskTable(result) + render.Screen{}.Failures(result)
	if !applied {
		text += render.HowToApply(result)
	}
	return text + render.Unverified(result, false)
}

func answers(result *report.Result) string {
	var b strings.Builder
	for i, task := range result.Tasks {
		fmt.Fprintf(&b, "## Task %d %s\n%s\n", i+1, task.Status, task.Answer)
		if len(task.Files) > 0 {
			fmt.Fprintf(&b, "Changed: %s\n", strings.Join(task.Files, ", "))
		}
		b.WriteString("\n")
	}
	b.WriteString(render.Screen{}.Failures(result) + render.Unverified(result, false))
	fmt.Fprintf(&b, "Run %s: %s", result.Run, render.Spend(result.Usage))
	return b.String()
}
