package orchestrator

import (
	"encoding/json"
	"time"

	"dsr/scoring"
	"dsr/tiers"
)

// Plan is the work of one run. It is serialisable and holds no secret.
type Plan struct {
	Tasks     []Task    `json:"tasks"`
	Workspace Workspace `json:"workspace"`
	// FailFast starts no further task once one has failed.
	FailFast bool `json:"failFast,omitempty"`
	// Evaluation is set if the tasks are trials.
	Evaluation *Evaluation `json:"evaluation,omitempty"`
	// Elsewhere holds a task for each check that only other shards have. None is run, but none may be weakened.
	Elsewhere []Task `json:"elsewhere,omitempty"`
}

// Workspace says where a plan's tasks work.
type Workspace string

// The workspaces.
const (
	Shared   Workspace = "shared"   // in place; nothing is merged or reset
	Worktree Workspace = "worktree" // each in a tree of its own, merged when it passes
)

// Start says which tier a task with a check begins on.
type Start string

// The starts. The zero Start is [Scored].
const (
	Scored   Start = "scored"
	Cheapest Start = "cheapest"
)

// Task is one piece of work. A zero limit leaves the choice to the [Executor].
type Task struct {
	// ID is unique in the plan. It holds no "/", which sets a child's id apart.
	ID     string   `json:"id" mask:"no"`
	Prompt string   `json:"prompt"`
	Needs  []string `json:"needs,omitempty" mask:"no"`
	// Title is the subject of the task's commit and pull request. It is one plain line, or empty.
	Title string `json:"title,omitempty"`
	// Goal is the larger piece of work that the task is part of, for its agent to hear.
	Goal string `json:"goal,omitempty"`
	// Item reaches the task's commands as $DSR_ITEM.
	Item string `json:"item,omitempty"`
	// ItemUnread says that nothing which those commands run can read the item, so it sets no check apart.
	ItemUnread bool `json:"itemUnread,omitempty"`

	Setup   string   `json:"setup,omitempty"`
	Verify  string   `json:"verify,omitempty"`
	Protect []string `json:"protect,omitempty"`
	// VerifyFrom says where Verify came from, and VerifyTimeout bounds one run of it.
	VerifyFrom    Source        `json:"verifyFrom,omitempty"`
	VerifyTimeout time.Duration `json:"verifyTimeout,omitempty"`
	Expect        Expect        `json:"expect,omitempty"`
	// ExpectGuessed says that dsr chose Expect, so the agent may find that nothing needs changing.
	ExpectGuessed bool         `json:"expectGuessed,omitempty"`
	Review        ReviewPolicy `json:"review,omitempty"`
	// SetupInputs are patterns for all the files that Setup depends on.
	SetupInputs []string `json:"setupInputs,omitempty"`
	// Schema is a JSON Schema that the answer must fit.
	Schema json.RawMessage `json:"schema,omitempty"`
	// Splits asks not for the work, but for a task file that divides it.
	Splits bool `json:"splits,omitempty"`
	// Repairs is how many more tries an agent gets after a failed check.
	Repairs  int  `json:"repairs,omitempty"`
	Escalate bool `json:"escalate,omitempty"`
	// Candidates is how many attempts are made at once on each tier. Zero means one.
	Candidates int    `json:"candidates,omitempty"`
	Trial      *Trial `json:"trial,omitempty"`

	Start Start      `json:"start,omitempty"`
	Tier  tiers.Tier `json:"tier,omitempty"`
	// Pin replaces the fields that it sets in every tier's route.
	Pin tiers.Route `json:"pin,omitzero"`

	Mode   scoring.Mode `json:"mode,omitempty"`
	Agent  string       `json:"agent,omitempty"`
	System string       `json:"system,omitempty"`
	// Tools names the only tools allowed: nil allows all, and an empty list none.
	Tools    []string `json:"tools,omitzero"`
	ReadOnly bool     `json:"readOnly,omitempty"`

	Timeout  time.Duration `json:"timeout,omitempty"`
	MaxTurns int           `json:"maxTurns,omitempty"`
	// Budget caps, in US dollars, what the task and its children spend.
	Budget float64 `json:"budget,omitempty"`
}

// Check is a task's check. Tasks with equal checks need it run only once on a tree.
type Check struct{ Setup, Verify, Item string }

// Check returns the task's check.
func (t Task) Check() Check {
	if t.ItemUnread || t.VerifyFrom == FromProject && t.Setup == "" { // the project's own check knows nothing of items
		return Check{Setup: t.Setup, Verify: t.Verify}
	}
	return Check{t.Setup, t.Verify, t.Item}
}
