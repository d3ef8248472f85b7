package run

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"dsr/internal/fault"
	"dsr/internal/secret"
	"dsr/orchestrator"
)

// The journal's plan is masked, and a masked check is another check. So a plan
// that holds a secret is also kept sealed, for a resumed run to go by.

func (s *services) sealedPlanFile() string { return filepath.Join(s.run.Dir, "plan.sealed") }

func (s *services) sealPlan() error {
	var plain strings.Builder
	encoder := json.NewEncoder(&plain)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(s.plan); err != nil {
		return err
	}
	sealed := s.masker.Seal(plain.String(), s.run.ID)
	if sealed == plain.String() {
		return nil
	}
	return os.WriteFile(s.sealedPlanFile(), []byte(sealed), 0o600)
}

// unsealPlan replaces the plan from the journal by the one that was given, if they differ.
func (s *services) unsealPlan() error {
	sealed, err := os.ReadFile(s.sealedPlanFile())
	if errors.Is(err, fs.ErrNotExist) {
		return s.checkUnmasked()
	}
	if err != nil {
		return err
	}
	plain, whole := s.masker.Unseal(string(sealed), s.run.ID)
	if !whole {
		return fault.Errorf("a task of run %s holds a secret that was not stored, "+
			"and is no longer in the environment or a .env file", s.run.ID).
			WithHint("put it back there, or start a new run")
	}
	s.plan = orchestrator.Plan{}
	if err := json.Unmarshal([]byte(plain), &s.plan); err != nil {
		return fmt.Errorf("%s: %w", s.sealedPlanFile(), err)
	}
	return s.plan.Validate()
}

// checkUnmasked fails for an imported plan whose commands held a secret, as no sealed plan travels.
func (s *services) checkUnmasked() error {
	for _, task := range s.plan.Tasks {
		if s.imported && strings.Contains(task.Setup+task.Verify, secret.Placeholder) {
			return fault.Errorf("the setup or check of task %q held a secret, which was not exported", task.ID).
				WithHint("dsr diff and dsr apply still work; in a new run, have the command read it from a variable")
		}
	}
	return nil
}
