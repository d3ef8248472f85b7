package journal

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"dsr/internal/secret"
	"dsr/orchestrator"
)

// Writer is the one way for an event into a run: it masks it, numbers it, appends it to the
// journal and then publishes it. It is safe for concurrent use.
//
// Get one from [Run.Open]. The zero Writer stores nothing, and only publishes.
type Writer struct {
	// Masker hides secrets from the journal and from Show.
	Masker *secret.Masker
	// Fold gets each event as it was given, secrets and all, since the run itself must go by the real text.
	// Show gets it as it is stored. Both are called in order, one event at a time, and must not record.
	Fold, Show func(orchestrator.Event)
	// Broken is told when the journal can't be written any more.
	Broken func(error)

	mu   sync.Mutex
	file *os.File
	lock *flock.Flock
	line bytes.Buffer
	seq  int
	err  error
}

// Record records an event that happens now.
func (w *Writer) Record(e orchestrator.Event) {
	e.Time = time.Time{}
	w.Relay(e)
}

// Warn records a warning: about a task or, with an empty id, about the run.
func (w *Writer) Warn(task, format string, args ...any) {
	w.Record(orchestrator.Event{Kind: orchestrator.KindWarning, Task: task, Text: fmt.Sprintf(format, args...)})
}

// Notify records a notice: about a task or, with an empty id, about the run.
func (w *Writer) Notify(task, format string, args ...any) {
	w.Record(orchestrator.Event{Kind: orchestrator.KindNotice, Task: task, Text: fmt.Sprintf(format, args...)})
}

// Relay records an event that happened elsewhere, and keeps its time if it has one.
func (w *Writer) Relay(e orchestrator.Event) {
	stored := mask(w.Masker, e)
	w.mu.Lock()
	defer w.mu.Unlock()
	if e.Time.IsZero() {
		e.Time = time.Now()
	}
	w.seq++
	e.V, e.Seq = orchestrator.EventVersion, w.seq
	stored.V, stored.Seq, stored.Time = e.V, e.Seq, e.Time.UTC()
	w.append(stored)
	if w.Show != nil {
		w.Show(stored)
	}
	if w.Fold != nil {
		w.Fold(e)
	}
}

func mask(masker *secret.Masker, e orchestrator.Event) orchestrator.Event {
	masked := secret.MaskAll(masker, e)
	if masked.Message != e.Message {
		masked.Message.Native = nil // its signatures no longer fit
	}
	return masked
}

// append writes an event in one system call, so that it outlives a killed process.
// After one failure it writes nothing more: only a last line may be torn.
func (w *Writer) append(e orchestrator.Event) {
	if w.file == nil || w.err != nil {
		return
	}
	w.line.Reset()
	encoder := json.NewEncoder(&w.line)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(e)
	if err == nil {
		_, err = w.file.Write(w.line.Bytes())
	}
	if err == nil {
		return
	}
	w.err = orchestrator.Failf(orchestrator.CauseInternal, "can't write the run's journal: %v", err)
	if w.Broken != nil {
		w.Broken(w.err)
	}
}

// Err returns why the journal could not be written, or nil.
func (w *Writer) Err() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.err
}

// Close unlocks the journal.
func (w *Writer) Close() error { return errors.Join(w.file.Close(), w.lock.Close()) }
