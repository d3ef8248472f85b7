package engine

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"dsr/internal/fault"
	"dsr/internal/journal"
	"dsr/orchestrator"
)

// The journal's plan is masked, and a masked check is another check. So a plan
// that holds a secret is also kept sealed, for a resumed run to go by.

func sealedPlanFile(run journal.Run) string { return filepath.Join(run.Dir, "plan.sealed") }

func (e *Engine) sealPlan(run journal.Run, plan orchestrator.Plan) error {
	plain, err := jsonText(plan)
	if sealed := e.masker.Seal(plain, run.ID); sealed != plain {
		return os.WriteFile(sealedPlanFile(run), []byte(sealed), 0o600)
	}
	return err
}

// unsealPlan returns the plan as it was given, for the one in a run's journal.
// The engine must have started.
func (e *Engine) unsealPlan(run journal.Run, recorded orchestrator.Plan) (plan orchestrator.Plan, err error) {
	sealed, err := os.ReadFile(sealedPlanFile(run))
	if errors.Is(err, fs.ErrNotExist) {
		return recorded, nil
	} else if err != nil {
		return plan, err
	}
	plain, whole := e.masker.Unseal(string(sealed), run.ID)
	if !whole {
		return plan, fault.Errorf("a task of run %s holds a secret that was not stored, and is no longer in the environment or a .env file", run.ID).
			WithHint("put it back there, or start a new run")
	}
	if err := json.Unmarshal([]byte(plain), &plan); err != nil {
		return plan, fmt.Errorf("%s: %w", sealedPlanFile(run), err)
	}
	return plan, nil
}

// checkPortable fails for a plan whose commands would not be the same once masked.
func (e *Engine) checkPortable(plan orchestrator.Plan) error {
	for _, task := range plan.Tasks {
		if commands := task.Setup + "\n" + task.Verify + "\n" + task.Item; e.masker.Mask(commands) != commands {
			return fault.Errorf("the setup or check of task %q holds a secret, which can't be sent to other machines", task.ID).
				WithHint("have the command read it from a variable, and start each worker with --env NAME")
		}
	}
	return nil
}
