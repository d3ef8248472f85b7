package engine

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// touches is the evidence of which changes in a shared workspace are a task's,
// and not another task's or the user's.
type touches struct {
	mu      sync.Mutex
	written map[string][]string // by the file tools: path to agents
	busy    []span              // while its commands ran
	watched bool                // it has made a call that could change a file
}

// span is a stretch of time. One with no end is still going.
type span struct{ start, end time.Time }

// write is a file tool's write: whose, and the change time that it gave the file.
type write struct {
	task string
	at   time.Time
}

// changeTime returns when a file last changed. Unlike the time of modification,
// no command can set it.
func changeTime(path string) (time.Time, error) {
	var stat unix.Stat_t
	err := unix.Lstat(path, &stat)
	return time.Unix(stat.Ctim.Unix()), err
}

// clockSlack allows for file times, which come from a coarse clock.
const clockSlack = 12 * time.Millisecond

var notBackground = sync.OnceValue(func() *strings.Replacer {
	return strings.NewReplacer(`\u0026\u0026`, "", `\u003e\u0026`, "", `\u0026\u003e`, "", `\u0026`, "&", "&&", "", ">&", "", "&>", "")
})

// mayLinger reports whether a call's arguments start a process in the background.
func mayLinger(arguments string) bool {
	return strings.Contains(notBackground().Replace(arguments), "&") || strings.Contains(arguments, "setsid")
}

// wrote notes that a file tool of one of the job's agents wrote a file.
func (j *job) wrote(agent, path string) {
	s, root := j.site, j.root
	if s.tree != nil {
		root = s.tree.Dir
	} else if j.repo != nil {
		root = j.repo.Root
	}
	path, err := filepath.Rel(root, path)
	if err != nil || !filepath.IsLocal(path) {
		return
	}
	if at, err := changeTime(filepath.Join(root, path)); err == nil && j.shared {
		j.writers.Store(path, write{j.task.ID, at})
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.written == nil {
		s.written = map[string][]string{}
	}
	if !slices.Contains(s.written[path], agent) {
		s.written[path] = append(s.written[path], agent)
	}
}

// begin opens a span, and returns the function that closes it.
func (t *touches) begin() (end func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	i := len(t.busy)
	t.busy = append(t.busy, span{start: time.Now()})
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.busy[i].end = time.Now()
	}
}

// writtenBy lists what an agent and its descendants wrote with the file tools.
func (t *touches) writtenBy(agent string) []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(t.written)), func(path string) bool {
		return !slices.ContainsFunc(t.written[path], func(id string) bool { return strings.HasPrefix(id+"/", agent+"/") })
	})
}

// changed reports whether a file that differs may be this task's doing: its
// tools wrote it, or it changed while one of its commands ran.
func (j *job) changed(path string) bool {
	s := j.site
	if s.written[path] != nil {
		return true
	}
	if isOwnOutput(filepath.Join(j.repo.Root, path)) {
		return false
	}
	at, err := changeTime(filepath.Join(j.repo.Root, path))
	if err != nil {
		return len(s.busy) > 0 // deleted, at an unknown time
	}
	if last, ok := j.writers.Load(path); ok && last.(write).at.Equal(at) {
		return last.(write).task == j.task.ID
	}
	// A file that was moved with its folder, or that another clock stamped, has a
	// time that tells nothing.
	slack := slackOf(at)
	if len(s.busy) > 0 && (at.Before(j.past.place.Time.Add(-slack)) && j.past.outcome.Work == "" || at.After(time.Now().Add(slack))) {
		return true
	}
	return during(s.busy, at)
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
