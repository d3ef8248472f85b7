package live

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"

	"dsr/internal/render"
	"dsr/internal/report"
	"dsr/orchestrator"
	"dsr/tiers"
)

// board is the fold of what is running now. It is safe for concurrent use.
type board struct {
	mu      sync.Mutex
	started time.Time
	total   int
	ended   map[string]orchestrator.Status
	counts  report.Counts
	usage   orchestrator.Usage
	budget  float64
	rows    map[string]*row
	opened  int
	// closed holds the rows of tasks that have stopped, since a resume may bring them back.
	closed map[string]*row
}

// row is a running task or child.
type row struct {
	id string
	// order sorts rows by when they began, each child under its parent.
	order    []int
	started  time.Time
	tier     tiers.Tier
	route    tiers.Route
	doing    string
	usage    orchestrator.Usage
	verified bool
	reused   bool
	// decision is a reviewer's verdict.
	decision *orchestrator.Review
	// failure says how the last round failed.
	failure string
}

func newBoard() *board {
	return &board{
		ended:  map[string]orchestrator.Status{},
		counts: report.Counts{},
		rows:   map[string]*row{},
		closed: map[string]*row{},
	}
}

func (b *board) apply(e orchestrator.Event) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if e.Usage != nil {
		b.usage.Add(*e.Usage)
		for id := e.Task; id != ""; id = orchestrator.ParentOf(id) {
			if r := b.rows[id]; r != nil {
				r.usage.Add(*e.Usage)
			}
		}
	}
	switch {
	case e.Kind == orchestrator.KindStarted || e.Kind == orchestrator.KindResumed:
		b.begin(e)
	case e.Kind == orchestrator.KindMerge && e.Merge != nil:
		for _, change := range e.Merge.Changes {
			b.open(change.Task, e.Time).doing = "merging"
		}
	case e.Task == "":
	case e.Kind == orchestrator.KindDone:
		b.close(e.Task)
		if orchestrator.ParentOf(e.Task) == "" {
			b.setStatus(e.Task, e.Status)
		}
	case e.Kind == orchestrator.KindStep && orchestrator.CandidateNumber(e.Task) > 0:
		b.open(orchestrator.ParentOf(e.Task), e.Time).doing = "waiting for its candidates"
		b.open(e.Task, e.Time).apply(e)
	case b.rows[e.Task] != nil || e.Kind == orchestrator.KindStep || orchestrator.ParentOf(e.Task) != "":
		b.open(e.Task, e.Time).apply(e)
	}
}

func (b *board) begin(e orchestrator.Event) {
	b.started = e.Time
	for id := range b.rows {
		b.close(id)
	}
	for id, status := range b.ended {
		if status == orchestrator.Cancelled {
			b.setStatus(id, "")
		}
	}
	if e.Plan != nil {
		b.total = len(e.Plan.Tasks)
	}
	if e.Run != nil {
		b.budget = e.Run.Budget
	}
}

func (b *board) close(id string) {
	if r := b.rows[id]; r != nil {
		b.closed[id] = r
		delete(b.rows, id)
	}
}

// setStatus records how a task ended or, with no status, that it has not.
func (b *board) setStatus(id string, status orchestrator.Status) {
	if old, ok := b.ended[id]; ok {
		b.counts[old]--
		delete(b.ended, id)
	}
	if status != "" {
		b.ended[id] = status
		b.counts[status]++
	}
}

func (b *board) open(id string, now time.Time) *row {
	r := b.rows[id]
	if r == nil {
		r = &row{id: id, started: now, doing: "starting"}
		if old := b.closed[id]; old != nil {
			r.tier, r.route, r.usage = old.tier, old.route, old.usage
			r.verified, r.reused, r.decision = old.verified, old.reused, old.decision
		}
		if parent := b.rows[orchestrator.ParentOf(id)]; parent != nil {
			r.order = slices.Clone(parent.order)
		}
		b.opened++
		r.order = append(r.order, b.opened)
		b.rows[id] = r
		b.setStatus(id, "")
	}
	return r
}

func (r *row) apply(e orchestrator.Event) {
	r.tier, r.route = cmp.Or(e.Tier, r.tier), cmp.Or(report.RouteOf(e), r.route)
	switch e.Kind {
	case orchestrator.KindStep:
		r.doing, r.failure = cmp.Or(stepName(e.Step), "starting"), ""
	case orchestrator.KindAttempt, orchestrator.KindMessage:
		r.doing = "thinking"
	case orchestrator.KindCall, orchestrator.KindCommand:
		r.doing = callName(e)
	case orchestrator.KindNotice:
		r.doing = render.Line(e.Text, textWidth)
	case orchestrator.KindVerdict:
		r.decision = e.Review
	case orchestrator.KindOutcome:
		r.doing, r.verified = "waiting", e.Outcome != nil && e.Outcome.Verified
		r.reused = e.Outcome != nil && e.Outcome.Reused != ""
		if e.Outcome != nil && e.Outcome.Failure != nil {
			r.failure = withoutFullStop(render.Gist(e.Outcome.Failure.Message, textWidth))
		}
	}
}

// withoutFullStop drops the dot that ends a sentence, but not one that ends a command, as in "go vet ./...".
func withoutFullStop(s string) string {
	if rest, ok := strings.CutSuffix(s, "."); ok && strings.TrimRight(rest, " ./") == rest {
		return rest
	}
	return s
}

func (b *board) row(id string) (row, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if r := b.rows[id]; r != nil {
		return *r, true
	}
	return row{}, false
}

// alone reports whether the run has one task.
func (b *board) alone() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.total == 1
}

// draw returns the board's lines, which fit the screen with one to spare.
func (b *board) draw(s render.Screen, now time.Time) []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.started.IsZero() || s.Height < 2 {
		return nil
	}
	s.Width = max(s.Width-1, 1) // Terminals differ over the last column.
	running := make([]*row, 0, len(b.rows))
	for _, r := range b.rows {
		running = append(running, r)
	}
	slices.SortFunc(running, func(x, y *row) int { return slices.Compare(x.order, y.order) })
	const mostRows = 20
	room, hidden := min(s.Height-2, mostRows), 0
	if len(running) > room {
		shown := max(room-1, 0)
		running, hidden = running[:shown], len(running)-shown
	}
	var cells [][]string
	for _, r := range running {
		cells = append(cells, r.cells(s, now))
	}
	lines := append([]string{s.Fit(b.headline(s, now))}, s.Columns("llrl", cells)...)
	if hidden > 0 && room > 0 {
		lines = append(lines, s.Fit(s.Paint(render.Faint, fmt.Sprintf("  and %d more", hidden))))
	}
	return lines
}

func (b *board) headline(s render.Screen, now time.Time) string {
	spend := render.Cost(b.usage)
	if b.usage.Unpriced {
		spend = "cost unknown"
	}
	if b.budget > 0 {
		spend += " of " + render.Dollars(b.budget)
	}
	parts := []string{fmt.Sprintf("%d/%d", len(b.ended), b.total)}
	if failed := b.counts[orchestrator.Failed]; failed > 0 {
		parts = append(parts, s.Paint(render.Red, fmt.Sprintf("%d failed", failed)))
	}
	parts = append(parts, spend, s.Paint(render.Faint, clock(now.Sub(b.started))))
	line := strings.Join(parts, "  ")
	width := min(s.Width-ansi.StringWidth(line)-2, 32)
	if width >= 4 {
		line = s.Bar(render.Green, float64(len(b.ended))/float64(max(b.total, 1)), width) + "  " + line
	}
	return line
}

func (r *row) cells(s render.Screen, now time.Time) []string {
	const spinner, wide = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏", 70
	frames := []rune(spinner)
	age := max(now.Sub(r.started), 0)
	name := strings.Repeat("  ", len(r.order)-1) + render.Line(r.id, max(s.Width/4, 8))
	model := ""
	if s.Width >= wide {
		route := render.ShortRoute(r.route.Model, string(r.route.Effort))
		model = s.Paint(render.Faint, render.Line(route, s.Width/3))
	}
	return []string{
		s.Paint(render.Blue, string(frames[int(age/frameTime)%len(frames)])) + " " + name,
		strings.TrimSpace(s.Tier(r.tier) + strings.Repeat(" ", max(len(tiers.Medium)+1-len(r.tier), 1)) + model),
		s.Paint(render.Faint, clock(age)), r.doing,
	}
}

func clock(d time.Duration) string {
	seconds := max(int(d.Seconds()), 0)
	if seconds >= 3600 {
		return fmt.Sprintf("%d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
	}
	return fmt.Sprintf("%d:%02d", seconds/60, seconds%60)
}
