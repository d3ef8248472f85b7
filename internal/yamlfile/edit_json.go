package yamlfile

import (
	"bytes"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// isCommentedJSON reports whether data is JSON but for its "//" comments.
func isCommentedJSON(data []byte) bool { return len(withoutJSONComments(data)) != len(data) }

// setJSON makes the lines, which are JSON with comments, mean what root does. What is the same stays as it is written.
func (e *editor) setJSON(root *Node) {
	document, err := hujson.Parse([]byte(strings.Join(e.lines, "\n") + "\n"))
	if err != nil {
		e.err = err
		return
	}
	amend(&document, root)
	e.lines = strings.Split(strings.TrimSuffix(document.String(), "\n"), "\n")
}

// A jsonEntry is an element of an array, or the name and the value of an object's member.
type jsonEntry []hujson.Value

func amend(v *hujson.Value, want *Node) {
	object, isObject := v.Value.(*hujson.Object)
	array, isArray := v.Value.(*hujson.Array)
	switch {
	case isObject && IsMap(want):
		amendObject(object, want)
	case isArray && IsList(want):
		amendArray(array, want)
	case minimized(*v) != asJSON(want):
		v.BeforeExtra = joinExtra(commentsIn(hujson.Value{Value: v.Value}), v.BeforeExtra)
		v.Value = jsonValue(want).Value
	}
}

func amendObject(object *hujson.Object, want *Node) {
	var old, now []jsonEntry
	var sources []int
	places := map[string]int{}
	for i, member := range object.Members {
		old = append(old, jsonEntry{member.Name, member.Value})
		places[member.Name.Value.(hujson.Literal).String()] = i
	}
	for key, value := range Pairs(want) {
		source, found := places[key.Value]
		if found {
			amend(&old[source][1], value)
			now = append(now, old[source])
		} else {
			source = isNew
			now = append(now, jsonEntry{{Value: hujson.String(key.Value)}, jsonValue(value)})
		}
		sources = append(sources, source)
	}
	object.AfterExtra = layOut(old, now, sources, object.AfterExtra)
	object.Members = nil
	for _, entry := range now {
		object.Members = append(object.Members, hujson.ObjectMember{Name: entry[0], Value: entry[1]})
	}
}

func amendArray(array *hujson.Array, want *Node) {
	var old, now []jsonEntry
	var written []string
	for _, element := range array.Elements {
		old, written = append(old, jsonEntry{element}), append(written, minimized(element))
	}
	sources := sourcesOf(written, itemsAsJSON(want))
	for i, source := range sources {
		if source == isNew {
			now = append(now, jsonEntry{jsonValue(want.Content[i])})
		} else {
			amend(&old[source][0], want.Content[i])
			now = append(now, old[source])
		}
	}
	array.AfterExtra = layOut(old, now, sources, array.AfterExtra)
	array.Elements = slices.Concat(now...)
}

// layOut indents the new entries like the old, and hands the comments of those that are gone to
// the next. Closing is the text before the closing bracket, and layOut returns what it becomes.
func layOut(old, now []jsonEntry, sources []int, closing hujson.Extra) hujson.Extra {
	indent := hujson.Extra(" ")
	if len(old) > 0 && bytes.ContainsRune(old[0][0].BeforeExtra, '\n') {
		lead := old[0][0].BeforeExtra
		indent = lead[bytes.LastIndexByte(lead, '\n'):]
	}
	next := 0
	commentsUpTo := func(end int) (comments hujson.Extra) {
		for ; next < end; next++ {
			comments = append(comments, commentsIn(old[next]...)...)
		}
		return comments
	}
	for i, entry := range now {
		if sources[i] != isNew {
			entry[0].BeforeExtra = joinExtra(commentsUpTo(sources[i]), entry[0].BeforeExtra)
			next++
			continue
		}
		// A comment at the end of the last old line stays on that line.
		var trailing hujson.Extra
		if next == len(old) {
			trailing = bytes.TrimRight(closing, " \t\n")
			closing = closing[len(trailing):]
		}
		entry[0].BeforeExtra = joinExtra(trailing, indent)
	}
	if len(now) > 0 {
		// Text after the last value would be written with a comma, which JSON forbids.
		entry := now[len(now)-1]
		last := &entry[len(entry)-1]
		closing, last.AfterExtra = slices.Concat(last.AfterExtra, closing), nil
	}
	return joinExtra(commentsUpTo(len(old)), closing)
}

// commentsIn returns the comments in and around some values.
func commentsIn(values ...hujson.Value) (comments hujson.Extra) {
	add := func(extra hujson.Extra) { comments = joinExtra(comments, bytes.TrimRight(extra, " \t\n")) }
	for _, value := range values {
		for v := range value.All() {
			add(v.BeforeExtra)
			add(v.AfterExtra)
			switch composite := v.Value.(type) {
			case *hujson.Object:
				add(composite.AfterExtra)
			case *hujson.Array:
				add(composite.AfterExtra)
			}
		}
	}
	return comments
}

// joinExtra puts comments before other text, so that neither swallows the other.
func joinExtra(comments, rest hujson.Extra) hujson.Extra {
	comments = bytes.TrimRight(comments, "\n")
	if len(comments) == 0 || bytes.HasPrefix(rest, []byte("\n")) {
		return slices.Concat(comments, rest)
	}
	return slices.Concat(comments, hujson.Extra("\n"), rest)
}

func jsonValue(n *Node) hujson.Value {
	value, _ := hujson.Parse([]byte(" " + asJSON(n))) // asJSON writes nothing invalid
	return value
}

func minimized(v hujson.Value) string {
	v = v.Clone()
	v.Minimize()
	return v.String()
}
