package ui

import (
	"fmt"
	"net/http"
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
	mu          sync.Mutex
	id          string
	offset      int64
	run         *report.Run
	transcripts report.Transcripts
}

// look brings the folds up to date, and calls see while they stand still.
func (f *follower) look(run journal.Run, see func()) (err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.id != run.ID {
		f.id, f.offset, f.run, f.transcripts = run.ID, 0, report.New(), report.Transcripts{Limit: page.EntryLimit}
	}
	f.offset, err = run.Read(f.offset, func(e orchestrator.Event) {
		f.run.Apply(e)
		f.transcripts.Apply(e)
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

func (s *Server) run(r *http.Request) (result *report.Result, err error) {
	run, err := s.find(r)
	if err != nil {
		return nil, err
	}
	if !run.Live() {
		return report.Load(run)
	}
	err = s.follower.look(run, func() { result = s.follower.run.Result() })
	return result, err
}

func (s *Server) transcript(r *http.Request) (page.Details, error) {
	details := page.Details{ID: r.URL.Query().Get("task")}
	run, err := s.find(r)
	if err == nil {
		err = s.follower.look(run, func() { details.Transcript = s.follower.transcripts.Of(details.ID) })
	}
	return details, err
}

func (s *Server) diff(r *http.Request) (page.Details, error) {
	details := page.Details{ID: r.URL.Query().Get("task")}
	result, err := s.run(r)
	if err != nil {
		return details, err
	}
	task := result.Task(details.ID)
	if task == nil {
		return details, fmt.Errorf("run %s has no task %q", result.Run, details.ID)
	}
	diffs := report.OpenDiffs(result, s.Masker(result.Dir))
	details.ReadDiff(r.Context(), diffs, task)
	return details, diffs.Close()
}
