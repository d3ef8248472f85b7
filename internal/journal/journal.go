package journal

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"dsr/internal/fault"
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
			return offset, fault.Errorf("%s: a newer dsr wrote this journal (format %d)", r.Path(), e.V).WithHint("upgrade dsr")
		}
		if err != nil {
			return offset, fmt.Errorf("%s: damaged at byte %d: %w", r.Path(), offset, err)
		}
		visit(e)
		offset += int64(len(line))
	}
}

// Live reports whether a process is working on the run.
func (r Run) Live() bool {
	f, err := os.Open(r.Path())
	if err != nil {
		return false
	}
	defer f.Close()
	return syscall.Flock(int(f.Fd()), syscall.LOCK_SH|syscall.LOCK_NB) != nil
}

// Writer appends to a journal, which it holds locked. It is not safe for
// concurrent use.
type Writer struct {
	file *os.File
	line bytes.Buffer
	err  error
}

// Open locks the run's journal, replays it to visit, and drops a torn last line.
func (r Run) Open(visit func(orchestrator.Event)) (*Writer, error) {
	f, err := os.OpenFile(r.Path(), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := lock(f); err != nil {
		return nil, errors.Join(fmt.Errorf("run %s is still going in another process", r.ID), f.Close())
	}
	end, err := r.Read(0, visit)
	if err == nil {
		err = f.Truncate(end)
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return &Writer{file: f}, nil
}

// lock takes the journal for writing. It outwaits [Run.Live], which holds a
// shared lock for an instant, but not another writer.
func lock(f *os.File) error {
	if err := syscall.Flock(int(f.Fd()), syscall.LOCK_SH|syscall.LOCK_NB); err != nil {
		return err
	}
	for range 10000 {
		if syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil {
			return nil
		}
	}
	return syscall.EWOULDBLOCK
}

// Append writes an event in one system call, so that it outlives a killed
// process. After one failure it writes nothing more: only a last line may be torn.
func (w *Writer) Append(e orchestrator.Event) error {
	if w.err != nil {
		return w.err
	}
	w.line.Reset()
	encoder := json.NewEncoder(&w.line)
	encoder.SetEscapeHTML(false)
	if w.err = encoder.Encode(e); w.err == nil {
		_, w.err = w.file.Write(w.line.Bytes())
	}
	return w.err
}

// Close unlocks the journal.
func (w *Writer) Close() error { return w.file.Close() }
