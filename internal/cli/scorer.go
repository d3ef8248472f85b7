package cli

import (
	"path/filepath"

	"dsr/internal/config"
	"dsr/internal/fault"
	"dsr/scoring"
)

// Scorer returns the scorer that the settings ask for, with the user's tuned
// weights if there are any.
func (a *App) Scorer(cfg *config.Config) (*scoring.Scorer, error) {
	opts, err := a.ScoringOptions(cfg.Scoring)
	if err != nil {
		return nil, err
	}
	return scoring.New(opts), nil
}

// ScoringOptions returns what [App.Scorer] is made from.
func (a *App) ScoringOptions(settings config.Scoring) (opts scoring.Options, err error) {
	opts = scoring.Options{Method: settings.Method, Hard: settings.Hard, Easy: settings.Easy}
	if opts.Method == scoring.Signals {
		return opts, nil
	}
	opts.Weights, err = scoring.LoadWeights(a.WeightsPath())
	if err != nil {
		return opts, fault.Errorf("%w", err).WithHint("dsr tune --reset goes back to the shipped weights")
	}
	return opts, nil
}

// WeightsPath returns where tuned weights are kept.
func (a *App) WeightsPath() string { return filepath.Join(a.StateDir(), scoring.WeightsFile) }
