package profile

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"dsr/internal/checkout"
	"dsr/internal/toolchain"
	"dsr/internal/toolname"
	"dsr/orchestrator"
)

// Settle fills in a task's empty fields from its agent file, and then from
// defaults. An error comes with the field at fault, as task files spell it.
func (s Settings) Settle(task *orchestrator.Task, defaults orchestrator.Task) (field string, err error) {
	if err := CheckToolNames(task.Tools); err != nil {
		return "tools", err
	}
	file, err := s.Project.agentFile(task.Agent)
	if err != nil {
		return "agent", err
	}
	task.ReadOnly = task.ReadOnly || s.Ceiling.ReadOnly()
	task.Protect, task.SetupInputs = s.Project.anchored(task.Protect), s.Project.anchored(task.SetupInputs)
	if task.Tools == nil && task.Agent == "" {
		task.Tools = s.Ceiling.Named()
	}
	task.Tier = cmp.Or(task.Tier, file.Tier, defaults.Tier)
	task.Mode = cmp.Or(task.Mode, file.Mode, defaults.Mode)
	task.MaxTurns = cmp.Or(task.MaxTurns, file.MaxTurns, defaults.MaxTurns)
	if task.Pin.Model != "" || task.Pin.Provider != "" {
		file.Pin.Provider, file.Pin.Model = "", ""
	}
	rights := rightsOf(*task, file, s.Ceiling)
	s.settleCheck(task, rights)
	settleExpect(task, rights)
	task.Pin, err = s.Config.Pin(task.Pin.Or(file.Pin))
	fileChose := file.Pin.Provider != "" || file.Pin.Model != ""
	if err == nil && fileChose && checkout.Holds(s.Project.Root, file.Source) {
		return "agent", s.Config.CheckoutMayChoose(task.Pin.Provider)
	}
	return "provider", err
}

// Defaults returns the fields that a task has unless the user sets them: the
// config's, and the project's own check if the config says nothing of one.
func (s Settings) Defaults() orchestrator.Task {
	task := s.Config.Defaults.Task()
	task.Repairs, task.Escalate = 1, true
	if s.Config.Defaults.Verify == nil {
		task.Verify, task.VerifyFrom = toolchain.FindCheck(s.Project.Dir, s.Project.Root), orchestrator.FromProject
	}
	return task
}

// settleCheck takes from a task a check that the user did not ask for, unless it may change files and run commands.
func (s Settings) settleCheck(task *orchestrator.Task, rights Rights) {
	unasked := task.VerifyFrom == orchestrator.FromProject ||
		task.VerifyFrom == orchestrator.FromConfig && !s.Config.CheckIsTrusted()
	if unasked && (rights.ReadOnly() || !rights.Allows(toolname.Bash)) {
		task.Verify = ""
	}
	if task.Verify == "" {
		task.VerifyFrom = orchestrator.FromTask
	}
}

// anchored rewrites the patterns that are absolute paths into the project, which
// would otherwise match nothing.
func (p *Project) anchored(patterns []string) []string {
	patterns = slices.Clone(patterns)
	for i, pattern := range patterns {
		bare := strings.TrimPrefix(pattern, "!")
		for dir := filepath.Dir(bare); filepath.IsAbs(dir) && dir != "/"; dir = filepath.Dir(dir) {
			resolved, _ := filepath.EvalSymlinks(dir) // the pattern may name what does not exist
			if strings.HasPrefix(resolved+"/", p.Root+"/") {
				relative, _ := filepath.Rel(p.Dir, resolved+strings.TrimPrefix(bare, dir)) // both are absolute
				patterns[i] = strings.TrimSuffix(pattern, bare) + "/" + relative
				break
			}
		}
	}
	return patterns
}
