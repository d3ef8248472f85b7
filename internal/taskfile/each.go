package taskfile

import (
	"cmp"
	"slices"
	"strings"

	"dsr/internal/git/ignore"
	"dsr/internal/text"
	"dsr/internal/yamlfile"
	"dsr/orchestrator"
)

// maxTitle is the most columns in a title. Forges take 255 characters.
const maxTitle = 200

// expand adds the task of an entry, or one for each of its items.
func (l *loader) expand(e entry, node *yamlfile.Node) {
	t := e.task()
	t.Schema = l.Base.Schema
	if e.Schema != nil {
		t.Schema = l.schema(e.Schema)
	}
	if e.Each != nil {
		l.addEach(t, e.Each, node)
		return
	}
	if t.ID == "" {
		t.ID = slug(t.Prompt, promptSlug)
		l.unnamed[len(l.tasks)] = t.Prompt
	}
	t.Title = text.Line(t.Title, maxTitle)
	l.add(t, node)
}

func (l *loader) addEach(t orchestrator.Task, each, node *yamlfile.Node) {
	list, ok := l.list(each)
	if len(l.tasks)+len(list.items) > orchestrator.MaxTasks {
		l.overLimit(node, tooManyTasks, orchestrator.MaxTasks)
	}
	if !ok || l.full || !l.noFault(each, checkItems(list.items)) {
		list.items = nil
	}
	if list.data {
		makeRelative(list.items, l.Dir)
	}
	nameItems(list.items)
	p := newPattern(t, list.data || !ok)
	l.checkPlaceholders(p, list, node)

	var members []int
	for _, it := range list.items {
		task := p.taskFor(it)
		if len(task.Prompt)+len(task.System) > orchestrator.MaxPrompt {
			l.overLimit(node, "with its item, the prompt is over the limit of %d MiB", orchestrator.MaxPrompt>>20)
		}
		if l.full {
			return
		}
		members = append(members, len(l.tasks))
		l.unnamed[len(l.tasks)] = it.text
		l.add(task, node)
	}
	if _, taken := l.groups[t.ID]; taken {
		l.file.Errorf(l.at(node, "id"), "duplicate id %q", t.ID)
	} else if t.ID != "" {
		l.groups[t.ID] = members
	}
}

// pattern is the task of an entry with "each", before it has an item.
type pattern struct {
	task                      orchestrator.Task
	id, title, prompt, system template
	needs, protect, inputs    []template
}

func newPattern(t orchestrator.Task, data bool) pattern {
	parse := func(s string) template { return parseTemplate(s, data) }
	p := pattern{task: t, title: parse(t.Title), prompt: parse(t.Prompt), system: parse(t.System)}
	id := cmp.Or(t.ID, slug(p.prompt.bare(""), promptSlug))
	p.id = parseTemplate(id, true)
	if p.id.names == nil {
		p.id = parse(id + "-" + placeholder)
	}
	for _, need := range t.Needs {
		p.needs = append(p.needs, parse(need))
	}
	for _, glob := range t.Protect {
		p.protect = append(p.protect, parse(glob))
	}
	for _, glob := range t.SetupInputs {
		p.inputs = append(p.inputs, parse(glob))
	}
	return p
}

func (p pattern) taskFor(it item) orchestrator.Task {
	t := p.task
	t.Item = it.text
	t.ID = p.id.fill(maxID, it.asID)
	t.Title = text.Line(p.title.fill(maxItem, it.asTitle), maxTitle)
	t.Prompt = p.prompt.fill(orchestrator.MaxPrompt, it.asText)
	t.System = p.system.fill(orchestrator.MaxPrompt, it.asText)
	// A prompt that starts so loads a skill, which is for the file's author to ask and not for an item.
	const skill = "/skill:"
	if strings.HasPrefix(strings.TrimSpace(t.Prompt), skill) && !strings.HasPrefix(p.task.Prompt, skill) {
		t.Prompt = "Task: " + t.Prompt
	}
	t.Needs, t.Protect, t.SetupInputs = nil, nil, nil
	for _, need := range p.needs {
		t.Needs = append(t.Needs, need.fill(maxID, it.asID))
	}
	for _, glob := range p.protect {
		t.Protect = append(t.Protect, glob.fill(ignore.MaxGlob, it.asGlob))
	}
	for _, glob := range p.inputs {
		t.SetupInputs = append(t.SetupInputs, glob.fill(ignore.MaxGlob, it.asGlob))
	}
	return t
}

// checkPlaceholders faults those that would be left unfilled, or that no item has a value for.
func (l *loader) checkPlaceholders(p pattern, list list, node *yamlfile.Node) {
	for field, command := range map[string]string{"setup": p.task.Setup, "verify": p.task.Verify} {
		names := parseTemplate(command, list.data).names
		if names != nil {
			l.file.Errorf(l.at(node, field), "{{%s}} is not filled into commands, where it could run as code", names[0]).Hint =
				`write "$DSR_ITEM"; it holds an object as JSON, so a field is "$(jq -r .FIELD <<<"$DSR_ITEM")"`
		}
	}
	if strings.Contains(p.task.Prompt, "{{") && p.prompt.names == nil && p.system.names == nil {
		l.file.Errorf(l.at(node, "prompt"), "the prompt never names its item").Hint = "the placeholder is {{item}}"
	}
	fields := map[string][]template{
		"id": {p.id}, "title": {p.title}, "prompt": {p.prompt}, "system": {p.system},
		"needs": p.needs, "protect": p.protect, "setupInputs": p.inputs,
	}
	for field, templates := range fields {
		for _, t := range templates {
			for _, name := range slices.Compact(slices.Sorted(slices.Values(t.names))) {
				l.checkPlaceholder(name, list, l.at(node, field))
			}
		}
	}
}

func (l *loader) checkPlaceholder(name string, list list, at *yamlfile.Node) {
	path, isField := strings.CutPrefix(name, "item.")
	hasField := func(it item) bool {
		_, found := it.field(path)
		return found
	}
	switch {
	case len(list.items) == 0:
	case name == "items" && !list.grouped:
		l.file.Errorf(at, "{{items}} holds the rows of a group, and there is no groupBy").Hint = "one item is {{item}}"
	case isField && list.grouped && !list.items[0].structured:
		l.file.Errorf(at, "{{%s}}: a group has no fields", name).Hint =
			"with groupBy, {{item}} is the value that its rows share, and {{items}} holds the rows"
	case isField && !slices.ContainsFunc(list.items, hasField):
		l.file.Errorf(at, "no item has the field %q", path).Hint = fieldHint(list.items[0], path)
	}
}
