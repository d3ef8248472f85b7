package config

import (
	"slices"
	"time"

	"dsr/internal/git/ignore"
	"dsr/internal/shell"
	"dsr/orchestrator"
)

// Defaults holds the fields that a task gets unless its file or a flag sets them.
type Defaults struct {
	Setup         []string      `yaml:"setup" doc:"Commands to run before the agent starts. They have the network."`
	SetupInputs   []string      `yaml:"setupInputs" list:"commas" doc:"Globs of all the files that setup depends on."`
	Verify        []string      `yaml:"verify" doc:"Commands that must succeed. Found in the project if omitted."`
	VerifyTimeout time.Duration `yaml:"verifyTimeout" range:"positive" doc:"How long one run of a check may take."`
	Protect       []string      `yaml:"protect" list:"commas" doc:"Globs of paths that tasks may not change."`

	Expect orchestrator.Expect       `yaml:"expect" enum:"change,answer" doc:"Whether tasks must change files."`
	Review orchestrator.ReviewPolicy `yaml:"review" enum:"auto,always,never" doc:"When a reviewer looks at work."`
	Start  orchestrator.Start        `yaml:"start" enum:"scored,cheapest" doc:"cheapest begins a checked task on easy."`
}

// Task returns a task with only these fields.
func (d Defaults) Task() orchestrator.Task {
	task := orchestrator.Task{
		Setup: shell.Join(d.Setup), Verify: shell.Join(d.Verify), VerifyTimeout: d.VerifyTimeout,
		SetupInputs: d.SetupInputs, Protect: d.Protect, Expect: d.Expect, Review: d.Review, Start: d.Start,
	}
	if task.Verify != "" {
		task.VerifyFrom = orchestrator.FromConfig
	}
	return task
}

// CheckIsTrusted reports whether the default check comes from the user, and not from a stranger's checkout.
func (l *Loaded) CheckIsTrusted() bool {
	return l.opts.Trust || l.Origin("defaults", "verify").Layer != FromProject
}

func (l *Loaded) validateDefaults() {
	for key, commands := range map[string][]string{"setup": l.Defaults.Setup, "verify": l.Defaults.Verify} {
		if len(commands) == 0 {
			continue
		}
		if err := shell.Validate(shell.Join(commands)); err != nil {
			l.faultf([]string{"defaults", key}, "%v", err)
		}
	}
	for _, pattern := range slices.Concat(l.Defaults.Protect, l.Defaults.SetupInputs) {
		if err := ignore.Validate(pattern); err != nil {
			l.faultf([]string{"defaults"}, "%v", err)
		}
	}
}
