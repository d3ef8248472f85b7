package live

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/creack/pty"

	"dsr/internal/render"
	"dsr/internal/report/reporttest"
	"dsr/orchestrator"
	"dsr/tiers"
)

func linesOf(t *testing.T, s *reporttest.Story, options Options) string {
	t.Helper()
	var out bytes.Buffer
	p := Open(&out, options)
	s.Tell(p.Observe)
	if err := p.Close(); err != nil {
		t.Fatal(err)
	}
	return regexp.MustCompile(`(?m)^\d\d:\d\d:\d\d `).ReplaceAllString(out.String(), "")
}

func TestLinesTellTheStory(t *testing.T) {
	s := reporttest.Begin("r", "a", "b").Try("a", orchestrator.Begin, tiers.Easy).Reply("a", "").
		Add(orchestrator.Event{Kind: orchestrator.KindCall, Task: "a", Name: "read", Text: "go.mod"}).
		Add(orchestrator.Event{Kind: orchestrator.KindNotice, Task: "a", Text: "waiting 2s"}).
		Outcome("a", orchestrator.Outcome{Failure: orchestrator.Failf(orchestrator.CauseCheck, "make test failed")}).
		Try("a", orchestrator.Escalate, tiers.Hard).Reply("a", "").Pass("a").
		Done("b", orchestrator.Skipped, orchestrator.Failf(orchestrator.CauseNeeds, "needs c"))
	const want = `started run r: 2 tasks
a: routed to easy, lab/easy-model (high); score 1.5 (audit +1)
a: read go.mod
a: waiting 2s
a: make test failed; escalating
a: hard tier, lab/hard-model (high), mode spec
a: passed in 11.0s on hard, $0.5000, verified
b: skipped
`
	if got := linesOf(t, s, Options{}); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestOnlyWhatIsWrongIsToldWhenQuietOrOfTheRouter(t *testing.T) {
	s := reporttest.Begin("r", "a", "b").Try("a", orchestrator.Begin, tiers.Easy).
		Add(orchestrator.Event{Kind: orchestrator.KindWarning, Text: "loopback is closed"}).
		Add(orchestrator.Event{Kind: orchestrator.KindToolState, Task: "a", Name: "skill:fine", Text: "loaded"}).
		Add(orchestrator.Event{Kind: orchestrator.KindToolState, Task: "a", Name: "skill:torn", Text: "failed"}).
		Fail("a", orchestrator.Failure{Cause: orchestrator.CauseCheck, Message: "make test failed"})
	got := linesOf(t, s, Options{Quiet: true})
	if got != "warning: loopback is closed\na: warning: skill:torn failed to load\n" {
		t.Errorf("quiet:\n%s", got)
	}
	if got := linesOf(t, s, Options{}); strings.Contains(got, "skill:fine") || strings.Contains(got, "make test") ||
		!strings.HasSuffix(got, " (check)\n") {
		t.Errorf("plain:\n%s", got)
	}
}

func TestLinesHoldNoCodesOrCommands(t *testing.T) {
	t.Setenv("CLICOLOR_FORCE", "1")
	got := linesOf(t, reporttest.Nasty("r"), Options{Verbose: true})
	if found := regexp.MustCompile(`(?m)[\x00-\x09\x0b-\x1f]|##\[|^\s*::`).FindString(got); found != "" ||
		strings.Count(got, "onerror") < 6 {
		t.Errorf("%q in:\n%s", found, got)
	}
}

func busy(tasks, running int) *reporttest.Story {
	ids := make([]string, tasks)
	for i := range ids {
		ids[i] = fmt.Sprint("任务-", i)
	}
	s := reporttest.Begin("r", ids...)
	s.Events[0].Run.Budget = 5
	s.Try(ids[0], orchestrator.Begin, tiers.Easy).Reply(ids[0], "").Fail(ids[0], orchestrator.Failure{})
	for _, id := range ids[1 : running+1] {
		s.Try(id, orchestrator.Begin, tiers.Hard).
			Add(orchestrator.Event{Kind: orchestrator.KindCall, Task: id, Name: "bash", Text: reporttest.Hostile})
	}
	return s.Try(ids[1]+"/1", "", tiers.Easy)
}

func drawn(s *reporttest.Story, width, height int) []string {
	b := newBoard()
	s.Tell(b.apply)
	return b.draw(render.Screen{Width: width, Height: height}, s.Events[len(s.Events)-1].Time.Add(time.Minute))
}

func TestBoard(t *testing.T) {
	const want = `━━━━━━━━────────────────────────  1/4  1 failed  $0.2500 of $5.00  1:16
⠋ 任务-1      hard   hard-model (high)  1:09  bash <img src=x onerror="documen…
⠋   任务-1/1  easy   easy-model (high)  1:01  thinking
⠋ 任务-2      hard   hard-model (high)  1:05  bash <img src=x onerror="documen…`
	if got := strings.Join(drawn(busy(4, 2), 80, 24), "\n"); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestLaterCheckDoesNotReopenATask(t *testing.T) {
	s := reporttest.Begin("r", "a").Try("a", orchestrator.Begin, tiers.Easy).Pass("a").
		Add(orchestrator.Event{Kind: orchestrator.KindCommand, Task: "a", Name: "verify"})
	if lines := drawn(s, 80, 24); len(lines) != 1 || !strings.Contains(lines[0], "1/1") {
		t.Errorf("%q", lines)
	}
}

func TestResumedBoardRemembersRoutesAndSpend(t *testing.T) {
	s := busy(
		4,
		2,
	).Done("任务-2", orchestrator.Cancelled, nil).
		Add(orchestrator.Event{Kind: orchestrator.KindResumed}).
		Step("任务-2", orchestrator.Begin)
	if lines := drawn(s, 80, 24); len(lines) != 2 || !strings.Contains(lines[0], "1/4  1 failed  $0.2500") ||
		!strings.Contains(lines[1], "hard-model") {
		t.Errorf("%q", lines)
	}
}

func TestBoardFitsAnyWindow(t *testing.T) {
	s := busy(1000, 200)
	for _, width := range []int{2, 10, 39, 71, 200} {
		for _, height := range []int{1, 2, 3, 10, 100} {
			lines := drawn(s, width, height)
			if len(lines) >= height {
				t.Errorf("%d lines in a window of %d", len(lines), height)
			}
			for _, line := range lines {
				if ansi.StringWidth(line) >= width || strings.ContainsAny(line, "\x1b\r\n\a") {
					t.Errorf("%q in a window of %d", line, width)
				}
			}
		}
	}
	if lines := drawn(s, 80, 10); lines[8] != "  and 194 more" {
		t.Errorf("%q", lines)
	}
}

// terminal opens a pseudo-terminal that never answers.
func terminal(t *testing.T) (screen, tty *os.File) {
	t.Setenv("TERM", "xterm-256color")
	t.Setenv("NO_COLOR", "")
	screen, tty, err := pty.Open()
	if err != nil {
		t.Skip(err)
	}
	t.Cleanup(func() { _, _ = screen.Close(), tty.Close() })
	return screen, tty
}

// readUntil returns what the terminal is sent, up to some text.
func readUntil(t *testing.T, screen *os.File, text string) string {
	t.Helper()
	defer time.AfterFunc(time.Minute, func() { panic("the terminal never showed " + text) }).Stop()
	var seen []byte
	for chunk := make([]byte, 4096); !bytes.Contains(seen, []byte(text)); {
		n, err := screen.Read(chunk)
		if err != nil {
			t.Fatalf("%v after %q", err, seen)
		}
		seen = append(seen, chunk[:n]...)
	}
	return string(seen)
}

func TestTerminalIsOnlyWrittenTo(t *testing.T) {
	screen, tty := terminal(t)
	if _, err := screen.WriteString("typed ahead\n"); err != nil {
		t.Fatal(err)
	}
	p := Open(tty, Options{})
	busy(1000, 30).Tell(p.Observe)
	seen := readUntil(t, screen, "and 12 more")
	if err := pty.Setsize(screen, &pty.Winsize{Cols: 40, Rows: 6}); err != nil {
		t.Fatal(err)
	}
	seen += readUntil(t, screen, "and 28 more")
	go func() { _ = p.Close(); fmt.Fprint(tty, "the end") }()
	if seen += readUntil(t, screen, "the end"); !strings.HasSuffix(seen, erase+"the end") {
		t.Errorf("the board was not erased: %q", seen[len(seen)-100:])
	}
	// Colour, erasing, wrapping and moving up: no query, and no mode left to restore.
	if rest := regexp.MustCompile(`\x1b\[(\d*[mAJK]|\?7[lh])`).ReplaceAllString(seen, ""); strings.ContainsAny(
		rest,
		"\x1b\a",
	) {
		t.Errorf("other codes in %q", rest)
	}
	readUntil(t, tty, "typed ahead")
}

func TestNoColorGivesPlainLinesOnATerminal(t *testing.T) {
	screen, tty := terminal(t)
	t.Setenv("NO_COLOR", "1")
	p := Open(tty, Options{})
	reporttest.Passing("r", 1).Tell(p.Observe)
	if seen := readUntil(t, screen, "verified"); strings.Contains(seen, "\x1b") || p.Close() != nil {
		t.Errorf("%q", seen)
	}
}

func TestSpoolInFrontOfAStalledReader(t *testing.T) {
	const chunks, size = 32, 1 << 20
	for _, lossy := range []bool{true, false} {
		synctest.Test(t, func(t *testing.T) {
			r, w := io.Pipe()
			spool, wrote := NewSpool(w, lossy), make(chan struct{}, chunks)
			go func() {
				for range chunks {
					_, _ = spool.Write(make([]byte, size))
					wrote <- struct{}{}
				}
				w.CloseWithError(spool.Close())
			}()
			synctest.Wait()
			heldUp := len(wrote) < chunks
			n, err := io.Copy(io.Discard, r)
			if err != nil || heldUp == lossy || (n < chunks*size) != lossy {
				t.Errorf("lossy %v: held up %v, passed on %d bytes, %v", lossy, heldUp, n, err)
			}
		})
	}
}

func TestSpoolReportsAClosedReader(t *testing.T) {
	r, w := io.Pipe()
	_ = r.Close()
	spool := NewSpool(w, false)
	fmt.Fprint(spool, "lost")
	if err := spool.Close(); !errors.Is(err, io.ErrClosedPipe) {
		t.Error(err)
	}
}

func BenchmarkOneTask(b *testing.B) {
	s := reporttest.Passing("r", 1)
	for b.Loop() {
		p := Open(io.Discard, Options{})
		s.Tell(p.Observe)
		_ = p.Close()
	}
}
