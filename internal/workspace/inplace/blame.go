package inplace

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"dsr/internal/fsutil"
)

// span is a stretch of time. One with no end is still going.
type span struct{ start, end time.Time }

// write is a file tool's write: whose, and the change time that it gave the file.
type write struct {
	task string
	at   time.Time
}

// clockSlack allows for file times, which come from a coarse clock.
const clockSlack = 12 * time.Millisecond

// notBackground removes each "&" that does not start a background job, however JSON spells it.
var notBackground = sync.OnceValue(func() *strings.Replacer {
	return strings.NewReplacer(
		`\u0026\u0026`, "", `\u003e\u0026`, "", `\u0026\u003e`, "", `\u0026`, "&",
		"&&", "", ">&", "", "&>", "")
})

// mayLinger reports whether a call's arguments start a process in the background.
func mayLinger(arguments string) bool {
	return strings.Contains(notBackground().Replace(arguments), "&") || strings.Contains(arguments, "setsid")
}

// wrote notes that a file tool of one of the task's agents wrote a file.
func (s *site) wrote(agent, file string) {
	root := s.w.opts.Root
	if s.w.opts.Repo != nil {
		root = s.w.opts.Repo.Root
	}
	path, err := filepath.Rel(root, file)
	if err != nil || !filepath.IsLocal(path) {
		return
	}
	if at, err := fsutil.ChangeTime(file); err == nil {
		s.w.writers.Store(path, write{s.task.ID, at})
	}
	s.written.Add(agent, path)
}

// isToolsWrite reports whether a file tool gave a file its change time.
func (w *Workspace) isToolsWrite(path string, at time.Time) bool {
	last, written := w.writers.Load(path)
	return written && last.(write).at.Equal(at)
}

// beginSpan notes that a command runs, until end is called.
func (s *site) beginSpan() (end func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := len(s.busy)
	s.busy = append(s.busy, span{start: time.Now()})
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.busy[i].end = time.Now()
	}
}

// mayHaveChanged reports whether a file that differs may be this task's doing: its
// tools wrote it, or it changed while one of its commands ran.
func (s *site) mayHaveChanged(path string, past past) bool {
	file := filepath.Join(s.w.opts.Repo.Root, path)
	switch {
	case s.written.Has(path):
		return true
	case len(s.busy) == 0 || isOwnOutput(file):
		return false
	}
	at, err := fsutil.ChangeTime(file)
	if err != nil {
		return true // deleted, at an unknown time
	}
	if last, ok := s.w.writers.Load(path); ok && last.(write).at.Equal(at) {
		return last.(write).task == s.task.ID
	}
	// A file that was moved with its folder, or that another clock stamped, has a time that tells nothing.
	tooOld := past.work == "" && at.Before(past.start.at.Add(-slackOf(at)))
	tooNew := at.After(time.Now().Add(slackOf(at)))
	return tooOld || tooNew || during(s.busy, at)
}

// isOwnOutput reports whether dsr's stdout or stderr goes to a file.
func isOwnOutput(path string) bool {
	file, err := os.Lstat(path)
	return err == nil && slices.ContainsFunc([]*os.File{os.Stdout, os.Stderr}, func(stream *os.File) bool {
		output, err := stream.Stat()
		return err == nil && os.SameFile(file, output)
	})
}

func slackOf(at time.Time) time.Duration {
	if at.Nanosecond() == 0 { // a file system that keeps whole seconds
		return 2 * time.Second
	}
	return clockSlack
}

// during reports whether a file's time falls in one of the spans.
func during(spans []span, at time.Time) bool {
	slack := slackOf(at)
	return slices.ContainsFunc(spans, func(ran span) bool {
		return at.After(ran.start.Add(-slack)) && (ran.end.IsZero() || at.Before(ran.end.Add(slack)))
	})
}
