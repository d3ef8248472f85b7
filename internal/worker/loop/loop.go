// Package loop is the worker that runs dsr's own agent loop against a model's API.
package loop

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"dsr/internal/agent"
	"dsr/internal/llm"
	"dsr/internal/profile"
	"dsr/internal/secret"
	"dsr/internal/toolname"
	"dsr/internal/toolrouter"
	"dsr/internal/tools"
	"dsr/internal/worker"
	"dsr/orchestrator"
	"dsr/prompts"
	"dsr/scoring"
)

// idleAfter is how long a request takes before the machine counts as waiting for it.
const idleAfter = 30 * time.Millisecond

// Worker implements [worker.Worker].
type Worker struct {
	Model  llm.Model
	Router *toolrouter.Router
	Masker *secret.Masker
	// Slots holds Concurrency, which bounds how many agents and commands are busy at once.
	Slots       *semaphore.Weighted
	Concurrency int
	// InTrees says that tasks work apart from the checkout, where MCP servers run.
	InTrees bool
	// WarnOnce tells the user something that every task would otherwise repeat.
	WarnOnce func(string)

	shells atomic.Int64 // sessions so far in which an agent could run commands
}

// session is one agent's conversation. It is also that agent's [agent.Toolbox].
type session struct {
	worker   *Worker
	assigned worker.Assignment
	profile  profile.Profile
	agent    *agent.Agent
	routed   *toolrouter.Session
	builtin  []tools.Tool // those that the agent may use

	mu         sync.Mutex // orders events, and guards what they change
	toolStates []orchestrator.Event
	messages   int // from the user
}

// Open implements [worker.Worker].
func (w *Worker) Open(_ context.Context, a worker.Assignment) (worker.Session, error) {
	settings, rights := a.Profile.Settings, a.Profile.Rights
	s := &session{worker: w, assigned: a, profile: a.Profile}
	s.agent = &agent.Agent{
		Model: w.Model, Routes: a.Rung.Routes, Prompts: settings.Project.Prompts, Tools: s, Emit: s.record,
		Budgets: a.Budgets, Slots: w.Slots, MaxTurns: cmp.Or(a.Profile.Task.MaxTurns, settings.Config.Limits.MaxTurns),
	}
	if rights.Allows(toolname.Read) || rights.Allows(toolname.Bash) {
		s.agent.Scratch = a.Cell
	}
	if orchestrator.ParentOf(a.Profile.Task.ID) == "" { // Children share a site, and may work at once.
		s.agent.Changed = s.changedFiles
	}
	for _, e := range a.Past {
		s.apply(e)
	}
	if len(a.Past) == 0 {
		mode := s.startingMode()
		s.warnIfMixed(mode)
		s.record(orchestrator.Event{
			Kind: orchestrator.KindAttempt, Tier: a.Rung.Tier, Route: a.Rung.Routes[0],
			Mode: mode, Text: s.system(mode),
		})
	}
	s.routed = w.Router.Session(toolrouter.SessionOptions{
		Task: a.Profile.Task.ID, Allow: rights.Allows, Named: rights.Named(), ReadOnly: rights.ReadOnly(),
		InWorktree: w.InTrees,
		Changed: func(id, state string) {
			s.record(orchestrator.Event{Kind: orchestrator.KindToolState, Name: id, Text: state})
		},
	})
	for _, e := range s.toolStates {
		s.routed.Restore(e.Name, e.Text)
	}
	s.builtin = s.allowedTools()
	return s, nil
}

func (s *session) model() string { return s.assigned.Rung.Routes[0].Model }

// system returns the system prompt. The project's instructions may import any of its files, a secret one too.
func (s *session) system(mode scoring.Mode) string {
	return s.worker.Masker.Mask(s.profile.System(mode, s.model()))
}

func (s *session) changedFiles(ctx context.Context) []string {
	change, _ := s.assigned.Site.Collect(ctx) // The round collects again, and reports a failure.
	return change.Files
}

// record journals an event, and only then lets the conversation act on it.
func (s *session) record(e orchestrator.Event) {
	if e.Message != nil && e.Message.Role == orchestrator.Tool {
		e.Message.Text = s.worker.Masker.Mask(e.Message.Text) // the model must not see a secret either
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.assigned.Record(e)
	s.apply(e)
}

func (s *session) apply(e orchestrator.Event) {
	switch e.Kind {
	case orchestrator.KindAttempt:
		s.agent.Conversation, s.messages = agent.NewConversation(e), 1
	case orchestrator.KindStep:
		s.agent.Conversation.Opened = false
	case orchestrator.KindFollowUp:
		s.messages++
	case orchestrator.KindToolState:
		s.toolStates = append(s.toolStates, e)
	default:
		s.agent.Conversation.Apply(e)
	}
}

// Tell implements [worker.Session]. In the weak mode, the user's words get guidance.
func (s *session) Tell(m worker.Message) error {
	if m.Mode != "" {
		s.override(m.Mode)
	}
	words, err := s.routed.Expand(m.Words)
	if err != nil {
		return err
	}
	message := prompts.Join(words, prompts.Join(m.Notes...))
	if m.Words != "" && s.agent.Conversation.Mode == scoring.Weak {
		isComplex := s.profile.Settings.Scorer.Score(m.Words).Complex
		message = prompts.Join(message, s.agent.Prompts.Guidance(s.messages, isComplex))
	}
	s.agent.Tell(message)
	return nil
}

// Answer implements [worker.Session].
func (s *session) Answer(ctx context.Context) (string, error) {
	// A run's first tasks move in step, and would all set up their cells at once. So they do it while they wait.
	rights := s.profile.Rights
	if rights.Allows(toolname.Bash) && !rights.ReadOnly() && s.worker.shells.Add(1) <= int64(s.worker.Concurrency) {
		warming := time.AfterFunc(idleAfter, s.assigned.Cell.Warm)
		defer warming.Stop()
	}
	return s.agent.Run(ctx)
}

// Close implements [worker.Session]. The loop starts nothing but commands, which end with their cell.
func (s *session) Close() error { return nil }
