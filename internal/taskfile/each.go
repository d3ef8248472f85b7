package taskfile

import (
	"cmp"
	"strings"

	"dsr/internal/yamlfile"
	"dsr/orchestrator"
)

const placeholder = "{{item}}"

// fill puts item in place of each {{item}}. The item itself stays as it is.
func fill(s, item string) string { return strings.ReplaceAll(normalize(s), placeholder, item) }

func normalize(s string) string { return strings.ReplaceAll(s, "{{ item }}", placeholder) }

func placeholders(s string) int { return strings.Count(normalize(s), placeholder) }

// expand adds the task of an entry, or one for each of its items.
func (l *loader) expand(e entry, node *yamlfile.Node) {
	t := e.task()
	t.Schema = l.Base.Schema
	if e.Schema != nil {
		t.Schema = l.schema(e.Schema)
	}
	if e.Each == nil {
		if t.ID == "" {
			t.ID = slug(t.Prompt, promptSlug)
			l.unnamed[len(l.tasks)] = t.Prompt
		}
		l.add(t, node)
		return
	}

	l.checkPlaceholders(e, node)
	t.ID = cmp.Or(t.ID, slug(fill(t.Prompt, ""), promptSlug))
	if placeholders(t.ID) == 0 {
		t.ID += "-" + placeholder
	}
	var members []int
	items := l.items(e.Each)
	if len(l.tasks)+len(items) > orchestrator.MaxTasks {
		l.overLimit(node, tooManyTasks, orchestrator.MaxTasks)
	}
	for _, item := range items {
		// Checked before it is built, since the product can be huge.
		if len(item)*(placeholders(t.Prompt)+placeholders(t.System)) > orchestrator.MaxPrompt {
			l.overLimit(node, "with its item, the prompt is over the limit of %d MiB", orchestrator.MaxPrompt>>20)
		}
		if l.full {
			return
		}
		members = append(members, len(l.tasks))
		l.unnamed[len(l.tasks)] = item
		l.add(forItem(t, item), node)
	}
	if _, taken := l.groups[e.ID]; taken {
		l.file.Errorf(l.at(node, "id"), "duplicate id %q", e.ID)
	} else if e.ID != "" {
		l.groups[e.ID] = members
	}
}

func forItem(t orchestrator.Task, item string) orchestrator.Task {
	name := slug(item, itemSlug)
	t.ID, t.Item, t.Prompt, t.System = fill(t.ID, name), item, fill(t.Prompt, item), fill(t.System, item)
	t.Needs, t.Protect = fillAll(t.Needs, name), fillAll(t.Protect, escapeGlob(item))
	return t
}

func fillAll(list []string, item string) (filled []string) {
	for _, s := range list {
		filled = append(filled, fill(s, item))
	}
	return filled
}

func escapeGlob(s string) string {
	var b strings.Builder
	for _, r := range s {
		if strings.ContainsRune(`\*?[]{}`, r) {
			b.WriteByte('\\')
		}
		b.WriteRune(r)
	}
	return b.String()
}

func (l *loader) checkPlaceholders(e entry, node *yamlfile.Node) {
	for _, command := range [][2]string{{"setup", e.Setup}, {"verify", e.Verify}} {
		if placeholders(command[1]) > 0 {
			l.file.Errorf(l.at(node, command[0]), "{{item}} is not filled into commands, where a file's name could run as code").Hint =
				`write "$DSR_ITEM"`
		}
	}
	if strings.Contains(e.Prompt, "{{") && placeholders(e.Prompt)+placeholders(e.System) == 0 {
		l.file.Errorf(l.at(node, "prompt"), "the prompt never names its item").Hint = "the placeholder is {{item}}"
	}
}

func (l *loader) items(each *yamlfile.Node) (items []string) {
	if yamlfile.IsMap(each) {
		return l.matches(each)
	}
	if yamlfile.IsText(each) && strings.ContainsAny(each.Value, "*?,") {
		l.file.Errorf(each, "%q could be one item or many", each.Value).Hint = `write {glob: "PATTERN"} for paths, or [a, b] for a list`
		return nil
	}
	if l.file.Decode(each, &items); len(items) == 0 {
		l.file.Errorf(each, `"each" has no items`)
	}
	return items
}
