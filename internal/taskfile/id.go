package taskfile

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"dsr/internal/yamlfile"
)

// maxID is the most bytes in a written id. Ids become git refs and file names.
const maxID = 100

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) || unicode.IsMark(r) }

func (l *loader) checkID(e entry, node *yamlfile.Node) {
	id := e.ID
	if e.Each != nil {
		id = parseTemplate(id, true).bare("x")
	}
	if !isID(id) {
		const rule = "an id names a git ref: use up to %d bytes of letters and digits, with - _ . between them"
		l.file.Errorf(l.at(node, "id"), rule, maxID).Hint = fmt.Sprintf("try %q", slug(id, promptSlug))
	}
}

func isID(id string) bool {
	isOdd := func(r rune) bool { return !isWordRune(r) && !strings.ContainsRune("-_.+", r) }
	badStart := strings.HasPrefix(id, ".") || strings.HasPrefix(id, "-")
	badEnd := strings.HasSuffix(id, ".") || strings.HasSuffix(id, ".lock")
	return len(id) <= maxID && !badStart && !badEnd && !strings.ContainsFunc(id, isOdd) && !strings.Contains(id, "..")
}

// How many bytes of a prompt, and of an item, go into an id.
const promptSlug, itemSlug = 32, 64

// slug returns the first words of s, joined by dashes.
func slug(s string, limit int) string {
	var b strings.Builder
	for word := range strings.FieldsFuncSeq(s, func(r rune) bool { return !isWordRune(r) && r != '_' }) {
		word = strings.ToLower(word)
		if b.Len()+len(word) >= limit {
			if b.Len() == 0 {
				return strings.ToValidUTF8(word[:limit], "")
			}
			break
		}
		if b.Len() > 0 {
			b.WriteByte('-')
		}
		b.WriteString(word)
	}
	return cmp.Or(b.String(), "task")
}

// settleIDs makes the made-up ids unique. They depend on a task's text and not
// on its place, so that adding a task leaves the others reusable by a resumed run.
func (l *loader) settleIDs() {
	uses := map[string]int{}
	for id := range l.groups {
		uses[id]++
	}
	for _, t := range l.tasks {
		uses[t.ID]++
	}
	copies := map[string]int{}
	for i := range l.tasks {
		seed, ok := l.unnamed[i]
		t := &l.tasks[i]
		if ok && uses[t.ID] > 1 {
			sum := sha256.Sum256([]byte(seed))
			t.ID = fmt.Sprintf("%s-%x", t.ID, sum[:3])
			copies[t.ID]++
			if copies[t.ID] > 1 {
				t.ID = fmt.Sprintf("%s-%d", t.ID, copies[t.ID])
			}
		}
	}
}

// linkGroups turns a need for an entry with "each" into needs for all of its tasks.
func (l *loader) linkGroups() {
	total := 0
	for i, t := range l.tasks {
		if _, ok := l.groups[t.ID]; ok {
			l.file.Errorf(l.at(l.nodes[i], "id"), "duplicate id %q", t.ID)
		}
		var needs []string
		seen := map[string]bool{}
		add := func(id string) {
			total++
			if !seen[id] {
				seen[id] = true
				needs = append(needs, id)
			}
		}
		for _, need := range t.Needs {
			members, isGroup := l.groups[need]
			if !isGroup {
				add(need)
			}
			for _, member := range members {
				add(l.tasks[member].ID)
			}
			if total > MaxNeeds {
				l.overLimit(l.at(l.nodes[i], "needs"), "the tasks have more than the limit of %d needs in all", MaxNeeds)
				return
			}
		}
		l.tasks[i].Needs = needs
	}
}

// names lists what a task may need.
func (l *loader) names() []string {
	names := slices.Sorted(maps.Keys(l.groups))
	for _, t := range l.tasks {
		names = append(names, t.ID)
	}
	return names
}
