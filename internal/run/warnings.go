package run

import "sync"

// warnings holds a run's warnings until there is a journal to record them in.
type warnings struct {
	mu   sync.Mutex
	held []string
	tell func(string)
	seen sync.Map
}

func (w *warnings) warn(text string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.tell == nil {
		w.held = append(w.held, text)
		return
	}
	w.tell(text)
}

// warnOnce is for what every task would otherwise repeat.
func (w *warnings) warnOnce(text string) {
	if _, repeated := w.seen.LoadOrStore(text, true); !repeated {
		w.warn(text)
	}
}

// sendTo gives tell each warning so far and from now on.
func (w *warnings) sendTo(tell func(string)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, text := range w.held {
		tell(text)
	}
	w.tell, w.held = tell, nil
}

// hold keeps back the warnings that come from now on.
func (w *warnings) hold() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.tell = nil
}
