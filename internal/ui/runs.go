package ui

import (
	"fmt"
	"net/http"
	"os"
	"sync"

	"dsr/internal/config"
	"dsr/internal/journal"
	"dsr/internal/report"
	"dsr/internal/stats"
	"dsr/internal/ui/page"
	"dsr/orchestrator"
)

// follower keeps the folds of the run that was last looked at, so that each look
// reads only the events that are new.
type follower struct {
	mu     sync.Mutex
	id     string
	offset int64
	run    *report.Run
	talk   *page.Talk
}

// look brings the folds up to date, and calls see while they stand still.
func (f *follower) look(run journal.Run, see func()) (err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.id != run.ID {
		f.id, f.offset, f.run, f.talk = run.ID, 0, report.New(), page.NewTalk()
	}
	f.offset, err = run.Read(f.offset, func(e orchestrator.Event) {
		f.run.Apply(e)
		f.talk.Apply(e)
	})
	see()
	return err
}

type runList struct {
	Runs     []report.Summary `json:"runs"`
	Warnings []string         `json:"warnings"`
}

// runs lists the runs of the project's folder, or of all if the request asks.
func (s *Server) runs(r *http.Request) (list runList, err error) {
	dir := s.Dir
	if r.URL.Query().Has("all") {
		dir = ""
	}
	list.Runs, err = report.Summaries(journal.Store{Dir: s.StateDir}, dir, func(err error) {
		list.Warnings = append(list.Warnings, err.Error())
	})
	return list, err
}

func (s *Server) stats(r *http.Request) (stats.Stats, error) {
	cfg, err := config.Load(s.Config)
	if err != nil {
		return stats.Stats{}, err
	}
	list, err := s.runs(r)
	return stats.Of(list.Runs, stats.HardOf(cfg, s.StateDir)), err
}

func (s *Server) find(r *http.Request) (journal.Run, error) {
	return journal.Store{Dir: s.StateDir}.Find(r.PathValue("run"), s.Dir)
}

// runView is a run, with what the page can do to it.
type runView struct {
	page.Run
	// Stamp changes whenever anything else here does.
	Stamp string `json:"stamp"`
	// Action is the page's latest, on any run.
	Action actionState `json:"action"`
	// Allowance is the most that a change may spend, and nil if there is no limit.
	Allowance *float64 `json:"allowance"`
}

// run returns nil if the page has seen the run as it is. So the page can go on asking about
// a finished run, which any resume may reopen.
func (s *Server) run(r *http.Request) (*runView, error) {
	run, err := s.find(r)
	if err != nil {
		return nil, err
	}
	action, spent := s.actions.state()
	file, err := os.Stat(run.Path())
	if err != nil {
		return nil, err
	}
	stamp := fmt.Sprintf("%d-%t-%d-%s", file.Size(), run.Live(), action.Number, action.Status)
	if stamp == r.URL.Query().Get("seen") {
		return nil, nil
	}
	result, err := s.resultOf(run)
	if err != nil {
		return nil, err
	}
	return &runView{page.RunOf(result), stamp, action, s.allowance(result, spent)}, nil
}

func (s *Server) resultOf(run journal.Run) (result *report.Result, err error) {
	if !run.Live() {
		return report.Load(run)
	}
	err = s.follower.look(run, func() { result = s.follower.run.Result() })
	return result, err
}

// prompts returns the whole prompt of each task, for the filter.
func (s *Server) prompts(r *http.Request) (prompts map[string]string, err error) {
	run, err := s.find(r)
	if err != nil {
		return nil, err
	}
	err = s.follower.look(run, func() { prompts = s.follower.talk.Prompts() })
	return prompts, err
}

// details returns a task's prompt and transcript, and its diff if the request asks.
func (s *Server) details(r *http.Request) (details page.Details, err error) {
	run, err := s.find(r)
	if err != nil {
		return details, err
	}
	id := r.URL.Query().Get("task")
	err = s.follower.look(run, func() { details = s.follower.talk.Of(id) })
	if err != nil || !r.URL.Query().Has("diff") {
		return details, err
	}
	result, err := s.resultOf(run)
	if err != nil {
		return details, err
	}
	task := result.Task(id)
	if task == nil {
		return details, fmt.Errorf("run %s has no task %q", result.Run, id)
	}
	diffs := report.OpenDiffs(result, s.Masker(result.Dir))
	details.ReadDiff(r.Context(), diffs, task)
	return details, diffs.Close()
}
