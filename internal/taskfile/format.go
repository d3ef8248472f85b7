package taskfile

import (
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"dsr/internal/shell"
	"dsr/internal/yamlfile"
	"dsr/orchestrator"
	"dsr/scoring"
	"dsr/tiers"
)

// Version is the newest task file format that this release reads.
const Version = 1

// document is a task file in its long form.
type document struct {
	Version  int            `yaml:"version" range:"positive" doc:"The format of this file. Optional."`
	Goal     string         `yaml:"goal" doc:"What the tasks are for. Every agent hears it with its own prompt."`
	Defaults settings       `yaml:"defaults" doc:"Fields for every task that doesn't set its own."`
	Tasks    *yamlfile.Node `yaml:"tasks" doc:"The tasks: each a prompt, or a prompt with more fields."`
}

// entry is a task as it is written.
type entry struct {
	ID     string         `yaml:"id" doc:"A name of letters, digits, - _ and dots. Made from the prompt if omitted."`
	Title  string         `yaml:"title" doc:"The subject of the task's commit and pull request."`
	Prompt string         `yaml:"prompt" doc:"What to do."`
	Needs  []string       `yaml:"needs" doc:"Tasks that must pass first. This one gets their files and answers."`
	Each   *yamlfile.Node `yaml:"each" doc:"One task for each item: {{item}} in the prompt, $DSR_ITEM in commands."`
	settings
	verifyFrom orchestrator.Source
}

// source is the form of "each" that says where the items come from.
type source struct {
	Glob    []string `yaml:"glob" list:"commas" doc:"Paths under the working folder. End with / for folders alone."`
	Exclude []string `yaml:"exclude" list:"commas" doc:"Globs of paths to leave out."`
	File    string   `yaml:"file" doc:"A JSON array, JSON Lines or lines of text, by its path from this file."`
	Run     string   `yaml:"run" doc:"A command that prints such a list. It runs read-only, with no network or token."`
	GroupBy string   `yaml:"groupBy" doc:"One task for each value of this field. {{items}} holds the value's rows."`
}

// settings holds the fields that "defaults" may give.
type settings struct {
	Setup    []string           `yaml:"setup" doc:"Commands to run before the agent starts. They have the network."`
	Verify   []string           `yaml:"verify" doc:"Commands that must succeed. Found in the project if omitted."`
	Inputs   []string           `yaml:"setupInputs" list:"commas" doc:"Globs of all the files that setup depends on."`
	Protect  []string           `yaml:"protect" list:"commas" doc:"Globs of paths that the task may not change."`
	Repairs  int                `yaml:"repairs" doc:"How many more tries an agent gets after a failed check."`
	Escalate bool               `yaml:"escalate" doc:"After a failure, try again on the next tier."`
	Start    orchestrator.Start `yaml:"start" enum:"scored,cheapest" doc:"cheapest begins a checked task on easy."`
	Tier     tiers.Tier         `yaml:"tier" doc:"The starting tier, in place of the scored one."`
	Provider string             `yaml:"provider" doc:"Pins the provider on every tier."`
	Model    string             `yaml:"model" doc:"Pins the model on every tier. May be provider/model."`
	Effort   tiers.Effort       `yaml:"reasoningEffort" doc:"Pins the effort on every tier."`
	Mode     scoring.Mode       `yaml:"mode" doc:"The reasoning mode."`
	Agent    string             `yaml:"agent" doc:"The name of an agent file."`
	System   string             `yaml:"system" doc:"Replaces the persona."`
	Tools    []string           `yaml:"tools" doc:"The only tools allowed."`
	ReadOnly bool               `yaml:"readOnly" doc:"Allow no change to any file."`
	Schema   *yamlfile.Node     `yaml:"schema" doc:"A JSON Schema for the answer, or its path from this file."`
	Timeout  time.Duration      `yaml:"timeout" range:"positive" doc:"How long the task may take."`
	MaxTurns int                `yaml:"maxTurns" range:"positive" doc:"How many turns an agent may take."`
	Budget   float64            `yaml:"budget" range:"positive" doc:"The most USD that the task and its children spend."`

	VerifyTimeout time.Duration `yaml:"verifyTimeout" range:"positive" doc:"How long one run of the check may take."`

	Candidates int `yaml:"candidates" range:"positive" doc:"How many attempts to make at once, of which one is kept."`

	Expect orchestrator.Expect       `yaml:"expect" enum:"change,answer" doc:"Whether the task must change files."`
	Review orchestrator.ReviewPolicy `yaml:"review" enum:"auto,always,never" doc:"When a reviewer looks at the work."`
}

func settingsOf(t orchestrator.Task) settings {
	return settings{
		Setup: []string{t.Setup}, Verify: []string{t.Verify},
		VerifyTimeout: t.VerifyTimeout, Expect: t.Expect, Review: t.Review,
		Protect: t.Protect, Repairs: t.Repairs, Escalate: t.Escalate, Candidates: t.Candidates,
		Start: t.Start, Tier: t.Tier, Provider: t.Pin.Provider, Model: t.Pin.Model, Effort: t.Pin.Effort,
		Mode: t.Mode, Agent: t.Agent, System: t.System, Tools: t.Tools, ReadOnly: t.ReadOnly,
		Inputs: t.SetupInputs, Timeout: t.Timeout, MaxTurns: t.MaxTurns, Budget: t.Budget,
	}
}

// task returns the entry as a task, less its schema.
func (e entry) task() orchestrator.Task {
	return orchestrator.Task{
		ID: e.ID, Title: e.Title, Prompt: e.Prompt, Needs: e.Needs,
		Setup: shell.Join(e.Setup), Verify: shell.Join(e.Verify), VerifyFrom: e.verifyFrom,
		VerifyTimeout: e.VerifyTimeout, Expect: e.Expect, Review: e.Review,
		Protect: e.Protect, Repairs: e.Repairs, Escalate: e.Escalate, Candidates: e.Candidates,
		Start: e.Start, Tier: e.Tier, Pin: tiers.Route{Provider: e.Provider, Model: e.Model, Effort: e.Effort},
		Mode: e.Mode, Agent: e.Agent, System: e.System, Tools: e.Tools, ReadOnly: e.ReadOnly,
		SetupInputs: e.Inputs, Timeout: e.Timeout, MaxTurns: e.MaxTurns, Budget: e.Budget,
	}
}

// Schema returns the JSON Schema of task files, for editors.
func Schema() *jsonschema.Schema {
	describe := func(parent *jsonschema.Schema, key string, s *jsonschema.Schema) {
		s.Description = parent.Properties[key].Description
		parent.Properties[key] = s
	}
	ref := func() *jsonschema.Schema { return &jsonschema.Schema{Ref: "#/definitions/task"} }

	from := yamlfile.Schema[source]()
	for _, key := range []string{"glob", "file", "run"} {
		from.OneOf = append(from.OneOf, &jsonschema.Schema{Required: []string{key}})
	}
	objects := &jsonschema.Schema{Type: "array", Items: &jsonschema.Schema{Type: "object"}}

	task := yamlfile.Schema[entry]()
	task.Type, task.Types = "", []string{"string", "object"}
	task.Required = []string{"prompt"}
	describe(task, "each", &jsonschema.Schema{AnyOf: append(yamlfile.Schema[[]string]().AnyOf, objects, from)})

	file := yamlfile.Schema[document]()
	file.Type, file.Types = "", []string{"object", "array"}
	file.Required, file.Items = []string{"tasks"}, ref()
	file.Definitions = map[string]*jsonschema.Schema{"task": task}
	describe(file, "tasks", &jsonschema.Schema{Type: "array", Items: ref(), MinItems: new(1)})
	for _, fields := range []*jsonschema.Schema{task, file.Properties["defaults"]} {
		describe(fields, "schema", &jsonschema.Schema{Types: []string{"object", "string"}})
	}
	return yamlfile.Document("dsr task file", file)
}
