package live

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"charm.land/lipgloss/v2"
	"charm.land/log/v2"
	"github.com/charmbracelet/colorprofile"

	"dsr/internal/render"
	"dsr/internal/report"
	"dsr/orchestrator"
	"dsr/tiers"
)

const (
	idWidth   = 60
	textWidth = 160
	// Warnings and errors say what to do next, so they are seldom cut.
	messageWidth = 1000
)

// lines writes a line of the log for each event worth one.
type lines struct {
	log    *log.Logger
	screen render.Screen
	board  *board
	// step is the level of the steps that a board, if there is one, shows instead.
	step log.Level
}

func newLines(w io.Writer, screen render.Screen, b *board, options Options, drawn bool) *lines {
	l := &lines{screen: screen, board: b, step: log.InfoLevel}
	l.log = log.NewWithOptions(w, log.Options{ReportTimestamp: !drawn, TimeFormat: time.TimeOnly})
	l.log.SetStyles(&log.Styles{Timestamp: lipgloss.NewStyle().Faint(screen.Color)})
	l.log.SetColorProfile(colorprofile.TrueColor) // The screen has chosen the codes: pass them all.
	switch {
	case options.Verbose:
		l.log.SetLevel(log.DebugLevel)
	case options.Quiet:
		l.log.SetLevel(log.WarnLevel)
	}
	if drawn {
		l.step = log.DebugLevel
	}
	return l
}

func (l *lines) say(level log.Level, task, message string) {
	if level < l.log.GetLevel() {
		return
	}
	if task != "" {
		message = l.screen.Paint(render.Bold, render.Line(task, idWidth)) + ": " + message
	}
	l.log.Log(level, message)
}

// show must see an event before the board does, which forgets a task that is done.
func (l *lines) show(e orchestrator.Event) {
	paint := l.screen.Paint
	row, running := l.board.row(e.Task)
	switch e.Kind {
	case orchestrator.KindStarted, orchestrator.KindResumed:
		l.opened(e)
	case orchestrator.KindStep:
		if doing := stepName(e.Step); doing != "" {
			l.say(log.InfoLevel, e.Task, strings.TrimPrefix(row.failure+"; ", "; ")+paint(render.Yellow, doing))
		}
	case orchestrator.KindRouted:
		l.routed(e)
	case orchestrator.KindAttempt:
		level := l.step
		if e.Tier == row.tier && e.Route == row.route { // The line of its routing has told them.
			level = log.DebugLevel
		}
		l.say(level, e.Task, fmt.Sprintf("%s tier, %s, mode %s", l.screen.Tier(e.Tier), routeName(e.Route), e.Mode))
	case orchestrator.KindMessage:
		l.message(e)
	case orchestrator.KindCall, orchestrator.KindCommand:
		if running {
			l.say(l.step, e.Task, callName(e))
		} else {
			l.say(log.DebugLevel, e.Task, callName(e)+", again on the merged tree")
		}
	case orchestrator.KindCompacted:
		l.say(l.step, e.Task, "compacted its conversation")
	case orchestrator.KindMode:
		l.say(l.step, e.Task, "changed to mode "+string(e.Mode))
	case orchestrator.KindToolState:
		if e.Text == "failed" {
			l.say(log.WarnLevel, e.Task, paint(render.Yellow, "warning: ")+render.Line(e.Name+" failed to load", textWidth))
		}
	case orchestrator.KindNotice:
		l.say(log.InfoLevel, e.Task, render.Line(e.Text, messageWidth))
	case orchestrator.KindRefused:
		l.say(log.WarnLevel, e.Task, paint(render.Yellow, "refused: ")+render.Line(e.Text, messageWidth))
	case orchestrator.KindWarning, orchestrator.KindFinished:
		if e.Text != "" {
			l.say(log.WarnLevel, e.Task, paint(render.Yellow, "warning: ")+render.Line(e.Text, messageWidth))
		}
	case orchestrator.KindStopped:
		if e.Failure != nil {
			l.say(log.InfoLevel, "", paint(render.Yellow, "stopping: ")+render.Gist(e.Failure.Message, textWidth))
		}
	case orchestrator.KindMerge, orchestrator.KindMerged:
		l.merge(e)
	case orchestrator.KindDone:
		l.done(e)
	}
}

func (l *lines) opened(e orchestrator.Event) {
	if e.Run == nil {
		return
	}
	message := fmt.Sprintf("%s run %s", e.Kind, e.Run.ID)
	if e.Plan != nil && len(e.Plan.Tasks) != 1 {
		message += ": " + render.Count(len(e.Plan.Tasks), "task")
	}
	if shard := e.Run.Shard; shard != nil {
		message += fmt.Sprintf(", shard %d/%d", shard.Index, shard.Count)
	}
	if e.Run.Budget > 0 {
		message += ", budget " + render.Dollars(e.Run.Budget)
	}
	l.say(log.InfoLevel, "", l.screen.Paint(render.Faint, message))
}

func (l *lines) routed(e orchestrator.Event) {
	message := "routed to " + l.screen.Tier(e.Tier)
	if route := report.RouteOf(e); route != (tiers.Route{}) {
		message += ", " + routeName(route)
	}
	if e.Score != nil {
		message += fmt.Sprintf("; score %.3g", *e.Score)
	}
	if len(e.Why) > 0 {
		message += l.screen.Paint(render.Faint, " ("+render.Line(strings.Join(e.Why, ", "), textWidth)+")")
	}
	level := l.step
	if l.board.alone() {
		level = log.InfoLevel
	}
	l.say(level, e.Task, message)
}

func (l *lines) message(e orchestrator.Event) {
	switch m := e.Message; {
	case m == nil || l.log.GetLevel() > log.DebugLevel:
	case m.Role == orchestrator.Assistant && e.Usage != nil:
		l.say(log.DebugLevel, e.Task, strings.TrimSpace(fmt.Sprintf("reply from %s, %s %s",
			routeName(e.Route), render.Spend(*e.Usage), l.screen.Paint(render.Faint, render.Line(m.Text, textWidth)))))
	case m.Failed:
		l.say(log.DebugLevel, e.Task, "tool error: "+render.Line(m.Text, textWidth))
	}
}

func (l *lines) merge(e orchestrator.Event) {
	if e.Merge != nil {
		var ids []string
		for _, change := range e.Merge.Changes {
			ids = append(ids, change.Task)
		}
		l.say(l.step, "", "merging "+render.Line(strings.Join(ids, ", "), textWidth))
	}
	if e.Merged == nil {
		return
	}
	for _, id := range slices.Sorted(maps.Keys(e.Merged.Conflicts)) {
		l.say(log.InfoLevel, id, "does not merge yet: "+render.Gist(e.Merged.Conflicts[id].Message, textWidth))
	}
	if e.Merged.Failure != nil {
		l.say(log.InfoLevel, "", "merge set aside: "+render.Gist(e.Merged.Failure.Message, textWidth))
	}
}

func (l *lines) done(e orchestrator.Event) {
	row, ran := l.board.row(e.Task)
	message, level := l.screen.Ending(e.Status, row.decision), log.InfoLevel
	if ran {
		facts := fmt.Sprintf(" in %s", render.Duration(e.Time.Sub(row.started).Seconds()))
		if row.reused {
			facts += " with the work of an earlier run"
		} else if row.tier != "" {
			facts += " on " + string(row.tier)
		}
		if !row.usage.Unpriced {
			facts += ", " + render.Cost(row.usage)
		}
		if row.verified && e.Status == orchestrator.Passed {
			facts += ", verified"
		}
		message += l.screen.Paint(render.Faint, facts)
	} else if e.Status == orchestrator.Cancelled {
		level = log.DebugLevel // There may be thousands, and the report counts them.
	}
	switch {
	case e.Failure == nil || e.Status != orchestrator.Failed:
	case orchestrator.ParentOf(e.Task) != "":
		message += ": " + render.Gist(e.Failure.Message, textWidth)
	case !l.board.alone(): // The report gives the whole of it.
		message += fmt.Sprintf(" (%s)", e.Failure.Cause)
	}
	l.say(level, e.Task, message)
}

func stepName(step *orchestrator.Step) string {
	if step == nil {
		return ""
	}
	switch step.Action {
	case orchestrator.Repair:
		return "repairing"
	case orchestrator.Escalate:
		return "escalating"
	case orchestrator.Mend:
		return "mending it to fit the merged result"
	case orchestrator.Redo:
		return "starting again on the merged result"
	}
	return ""
}

func routeName(route tiers.Route) string { return render.Line(route.String(), textWidth) }

// callName describes a tool call or a command. A summary may begin with the name.
func callName(e orchestrator.Event) string {
	if e.Kind == orchestrator.KindCommand {
		return render.Line(report.CommandName(e)+" "+render.Script(e.Text, textWidth), textWidth)
	}
	return render.Line(e.Name+" "+strings.TrimPrefix(e.Text, e.Name+" "), textWidth)
}
