package journal

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"dsr/internal/fault"
	"dsr/internal/fsutil"
	"dsr/orchestrator"
)

// Path returns the path of the run's journal.
func (r Run) Path() string { return filepath.Join(r.Dir, "journal.jsonl") }

// Read gives visit each event that starts at or after a byte offset, and
// returns the offset to go on from. A last line that is torn, or still being
// written, is left unread.
func (r Run) Read(offset int64, visit func(orchestrator.Event)) (int64, error) {
	f, err := os.Open(r.Path())
	if err != nil {
		return offset, err
	}
	defer f.Close()
	lines := bufio.NewReaderSize(io.NewSectionReader(f, offset, 1<<62), 64<<10)
	for {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return offset, nil
		}
		var e orchestrator.Event
		if err == nil {
			err = json.Unmarshal(line, &e)
		}
		if err == nil && !e.Whole() {
			err = fmt.Errorf("an event of kind %q lacks its data", e.Kind)
		}
		if e.V > orchestrator.EventVersion {
			return offset, fault.Errorf("%s: a newer dsr wrote this journal (format %d)", r.Path(), e.V).
				WithHint("upgrade dsr")
		}
		if err != nil {
			return offset, fmt.Errorf("%s: damaged at byte %d: %w", r.Path(), offset, err)
		}
		if e.Run != nil {
			upgrade(e.Run)
		}
		visit(e)
		offset += int64(len(line))
	}
}

// Live reports whether a process is working on the run.
func (r Run) Live() bool {
	lock := fsutil.NewLock(r.Path())
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}

// Open locks the run's journal, replays it to visit, and drops a torn last line.
func (r Run) Open(visit func(orchestrator.Event)) (*Writer, error) {
	f, err := os.OpenFile(r.Path(), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	w := &Writer{file: f, lock: fsutil.NewLock(r.Path())}
	if err := r.acquire(w.lock); err != nil {
		return nil, errors.Join(err, w.Close())
	}
	end, err := r.Read(0, func(e orchestrator.Event) {
		w.seq = e.Seq
		if visit != nil {
			visit(e)
		}
	})
	if err == nil {
		err = f.Truncate(end)
	}
	if err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

// lockPatience is how long a writer waits for the journal's lock. [Run.Live] holds it for an instant.
// So does a child that a killed writer was just starting, until the child gets to run its program.
const lockPatience = 2 * time.Second

// acquire takes the journal for writing.
func (r Run) acquire(lock *flock.Flock) error {
	ctx, cancel := context.WithTimeout(context.Background(), lockPatience)
	defer cancel()
	_, err := lock.TryLockContext(ctx, time.Millisecond)
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("run %s is still going in another process", r.ID)
	}
	return err
}
