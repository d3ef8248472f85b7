// Package taskfile turns a task file into the tasks of a plan.
//
// Start with [Load]. It reports every fault at once, with its position, and
// what it returns is sure to be a valid plan.
package taskfile

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"dsr/internal/text"
	"dsr/internal/yamlfile"
	"dsr/orchestrator"
)

// The limits on a task file, beside [orchestrator.MaxTasks] and [orchestrator.MaxPrompt].
const (
	// MaxSize is the most bytes that the file may have.
	MaxSize = 32 << 20
	// MaxExpanded is the most bytes of text that its tasks may hold in all,
	// once defaults and "each" are applied.
	MaxExpanded = 256 << 20
	// MaxNeeds is the most dependencies that they may have in all.
	MaxNeeds = 1_000_000
)

const tooManyTasks = "the file has more than the limit of %d tasks"

// Options say how to read a task file.
type Options struct {
	// Dir is the working folder, which globs are relative to; "" for the current one.
	Dir string
	// Trust lets the file name a schema or a list outside the checkout.
	Trust bool
	// Base holds the fields from flags. The file's defaults go over it.
	Base orchestrator.Task
	// Run runs the command of `each: {run: ...}`. If it is nil, a file with one is refused.
	Run func(command string) (Output, error)
	// Mask, if set, hides the secrets in a list from a file or a command.
	Mask func(string) string
	// Only, if set, keeps just the tasks or entries with these ids, and what they need.
	Only []string
	// Check, if set, sees each finished task and may change it. Its error is
	// reported at the field that it names, as task files spell that.
	Check func(*orchestrator.Task) (field string, err error)
}

// loader holds the state of one [Load].
type loader struct {
	Options
	file     *yamlfile.File
	defaults *yamlfile.Node
	schemas  map[any]json.RawMessage // by node, and by path
	ignored  map[string]bool         // asked of git for the first glob

	tasks []orchestrator.Task
	nodes []*yamlfile.Node // where each task is written
	// groups maps the id of an entry with "each" to the indexes of its tasks.
	groups map[string][]int
	// unnamed maps the index of a task whose id was made up to the text that it was made from.
	unnamed  map[int]string
	expanded int
	// full is set once a limit is passed, which ends the reading.
	full bool
}

// Load reads a task file from r. Its name appears in errors, and the paths of
// schemas and lists are relative to its folder.
func Load(name string, r io.Reader, opts Options) ([]orchestrator.Task, error) {
	data, err := text.Read(name, r, MaxSize)
	if err != nil {
		return nil, err
	}
	file, err := yamlfile.Parse(name, data)
	if err != nil {
		return nil, err
	}
	if err := file.CheckVersion(Version); err != nil {
		return nil, err
	}
	opts.Dir, err = filepath.Abs(opts.Dir)
	if err != nil {
		return nil, err
	}
	l := &loader{
		Options: opts, file: file,
		schemas: map[any]json.RawMessage{}, groups: map[string][]int{}, unnamed: map[int]string{},
	}
	l.read()
	if len(l.tasks) > 0 && !l.full {
		l.settleIDs()
		l.linkGroups()
	}
	if len(l.tasks) > 0 && !l.full {
		l.validate()
	}
	if err := file.Err(); err != nil {
		return nil, err
	}
	if len(opts.Only) > 0 {
		return l.only()
	}
	return l.tasks, nil
}

func (l *loader) read() {
	doc := document{Defaults: settingsOf(l.Base)}
	if root := l.file.Root; yamlfile.IsMap(root) {
		l.file.Decode(root, &doc)
		l.defaults = yamlfile.Lookup(root, "defaults")
	} else if yamlfile.IsList(root) {
		doc.Tasks = root
	}
	items := yamlfile.Items(doc.Tasks)
	if len(items) == 0 {
		l.file.Errorf(cmp.Or(l.file.Root, &yamlfile.Node{Line: 1, Column: 1}), "the file holds no tasks").Hint =
			`start each task's line with "- ", as in "- fix the typo in README.md"; dsr init writes an example`
	}
	l.settle(&doc.Defaults, l.defaults)
	l.tasks = make([]orchestrator.Task, 0, min(len(items), orchestrator.MaxTasks))
	for _, node := range items {
		if l.full {
			return
		}
		e, ok := l.entry(node, doc.Defaults)
		if ok {
			l.expand(e, node)
		}
	}
	for i := range l.tasks {
		l.tasks[i].Goal = strings.TrimSpace(doc.Goal)
	}
}

// entry reads one item of the list of tasks.
func (l *loader) entry(node *yamlfile.Node, defaults settings) (e entry, ok bool) {
	e.settings = defaults
	prompt := node
	switch {
	case yamlfile.IsText(node):
		l.file.Decode(node, &e.Prompt)
	case isSentence(node):
		prompt = node.Content[1]
		e.Prompt = strings.TrimSpace(node.Content[0].Value + ": " + prompt.Value)
	case yamlfile.IsMap(node):
		l.file.Decode(node, &e)
		prompt = yamlfile.Lookup(node, "prompt")
	default:
		l.file.Errorf(node, "a task must be a prompt, or fields such as id and prompt").Hint =
			`put quotes around a prompt that starts with "[" or "#"`
		return e, false
	}
	e.Prompt += l.restOf("prompt", prompt)
	e.Title += l.restOf("title", yamlfile.Lookup(node, "title"))
	if word := l.file.IdleAnchor(prompt); word != "" {
		l.file.Errorf(prompt, "YAML reads %q as an anchor, and drops it", word).Hint = "put quotes around the prompt"
	}
	e.ID = strings.TrimSpace(e.ID)
	if e.ID != "" {
		l.checkID(e, node)
	}
	if e.Needs != nil {
		e.Needs = yamlfile.SplitList(e.Needs...)
	}
	e.ReadOnly = e.ReadOnly || l.Base.ReadOnly
	if yamlfile.IsNull(yamlfile.Lookup(node, "verify")) && yamlfile.IsNull(yamlfile.Lookup(l.defaults, "verify")) {
		e.verifyFrom = l.Base.VerifyFrom
	}
	l.settle(&e.settings, node)
	return e, true
}

// settle tidies and checks those of the settings that are written at node.
func (l *loader) settle(s *settings, node *yamlfile.Node) {
	if yamlfile.Lookup(node, "tools") != nil {
		s.Tools = yamlfile.SplitList(s.Tools...)
	}
	if protect := yamlfile.Lookup(node, "protect"); protect != nil {
		l.checkGlobs(s.Protect, protect)
	}
	ownInputs := yamlfile.Lookup(node, "setupInputs") != nil || yamlfile.Lookup(l.defaults, "setupInputs") != nil
	if yamlfile.Lookup(node, "setup") != nil && !ownInputs {
		s.Inputs = nil // those of a flag or the config are another setup's
	}
	l.checkScript(s.Setup, yamlfile.Lookup(node, "setup"))
	l.checkScript(s.Verify, yamlfile.Lookup(node, "verify"))
	if inputs := yamlfile.Lookup(node, "setupInputs"); inputs != nil {
		l.checkGlobs(s.Inputs, inputs)
	}
}

// at returns where a field of the task at node is written: there, or in the defaults.
func (l *loader) at(node *yamlfile.Node, field string) *yamlfile.Node {
	return cmp.Or(yamlfile.Lookup(node, field), yamlfile.Lookup(l.defaults, field), node)
}

// add appends a task unless that passes a limit.
func (l *loader) add(t orchestrator.Task, node *yamlfile.Node) {
	l.expanded += len(t.Prompt) + len(t.System) + len(t.Schema) + len(t.Setup) + len(t.Verify) + len(t.Item)
	for _, s := range slices.Concat(t.Protect, t.Tools, t.Needs) {
		l.expanded += len(s) + 16 // the string's header counts, or short ones would be free
	}
	switch {
	case len(l.tasks) == orchestrator.MaxTasks:
		l.overLimit(node, tooManyTasks, orchestrator.MaxTasks)
	case l.expanded > MaxExpanded:
		l.overLimit(node, "the tasks hold more than the limit of %d MiB of text", MaxExpanded>>20)
	default:
		if len(l.tasks) == cap(l.tasks) {
			l.tasks = slices.Grow(l.tasks, len(l.tasks)) // Tasks are large, and append would copy them five times over.
		}
		l.tasks, l.nodes = append(l.tasks, t), append(l.nodes, node)
	}
}

func (l *loader) overLimit(node *yamlfile.Node, format string, limit int) {
	l.file.Errorf(node, format, limit).Hint = "split the work into several files"
	l.full = true
}

// validate applies the caller's check and the plan's own, and gives each fault its position.
func (l *loader) validate() {
	for i := 0; l.Check != nil && i < len(l.tasks); i++ {
		field, err := l.Check(&l.tasks[i])
		if err != nil {
			l.file.Errorf(l.at(l.nodes[i], field), "%v", err)
		}
	}
	joined, ok := orchestrator.Plan{Tasks: l.tasks}.Validate().(interface{ Unwrap() []error })
	if !ok {
		return
	}
	names := l.names()
	for _, err := range joined.Unwrap() {
		fault, ok := errors.AsType[*orchestrator.PlanError](err)
		if ok && !l.file.Crowded() {
			l.place(fault, names)
		} else {
			l.file.Errorf(nil, "%v", err)
		}
	}
}

func (l *loader) place(fault *orchestrator.PlanError, names []string) {
	node := l.at(l.nodes[fault.Task], fault.Field)
	switch {
	case fault.Field == "needs":
		i := slices.IndexFunc(node.Content, func(need *yamlfile.Node) bool { return need.Value == fault.Need })
		if i >= 0 {
			node = node.Content[i]
		}
		placed := l.file.Errorf(node, "%s", text.Clip(fault.Message, 2000))
		if !l.file.Crowded() && !slices.Contains(names, fault.Need) {
			placed.Hint = l.file.Hint(fault.Need, names)
		}
	case fault.Field == "prompt" && yamlfile.IsMap(node) && l.tasks[fault.Task].Prompt == "":
		if node == l.nodes[fault.Task] { // otherwise the decoder has explained it
			l.file.Errorf(node, "%s", fault.Message).Hint =
				`add "prompt:", or put quotes around a one-line task that holds ": "`
		}
	default:
		l.file.Errorf(node, "%s", fault.Message)
	}
}
