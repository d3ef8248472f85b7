package yamlfile

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"dsr/internal/fault"
)

// Set returns a file's text with value at path; a nil value removes the key,
// and any mapping that this leaves empty. Only the lines of that entry change,
// since writing the whole document again would drop its blank lines.
func Set(name string, data []byte, path []string, value any) ([]byte, error) {
	node, err := encode(value)
	if err != nil {
		return nil, err
	}
	before, err := Parse(name, data)
	if err != nil {
		return nil, err
	}
	if err := before.Err(); err != nil {
		return nil, err
	}
	want := before.meaning(with(before.Root, path, node))
	if reflect.DeepEqual(want, before.meaning(before.Root)) {
		return data, nil
	}

	written, _ := before.compose(data)
	e := editor{lines: splitLines(before.data)}
	if e.lines[len(e.lines)-1] == "" {
		e.lines = e.lines[:len(e.lines)-1]
	}
	switch {
	case json.Valid(data):
		var indented bytes.Buffer
		e.err = json.Indent(&indented, before.JSON(orEmpty(with(written, path, node))), "", "  ")
		e.lines = strings.Split(indented.String(), "\n")
	case isCommentedJSON(data):
		e.setJSON(orEmpty(with(written, path, node)))
	default:
		e.setRoot(written, path, node)
	}
	newline := "\n"
	if bytes.Contains(data, []byte("\r\n")) {
		newline = "\r\n"
	}
	data = []byte(strings.Join(append(e.lines, ""), newline))

	// An anchor can make an edit reach further than it should, or less far.
	after, err := Parse(name, data)
	if e.err != nil || err != nil || after.Err() != nil || !reflect.DeepEqual(want, after.meaning(after.Root)) {
		return nil, fault.Errorf("%s: can't change %s alone, because of the file's anchors or layout", name,
			strings.Join(path, ".")).
			WithHint("edit the file by hand")
	}
	return data, nil
}

// encode returns value as a node that fits on one line, or nil for nil.
func encode(value any) (*Node, error) {
	if value == nil {
		return nil, nil
	}
	node, ok := value.(*Node)
	if !ok {
		node = &Node{}
		if err := node.Encode(value); err != nil {
			return nil, err
		}
	}
	return inline(node), nil
}

// inline returns a copy of n in flow style, without comments.
func inline(n *Node) *Node {
	out := &Node{Kind: n.Kind, Tag: n.Tag, Value: n.Value, Anchor: n.Anchor, Alias: n.Alias}
	switch {
	case IsMap(n) || IsList(n):
		out.Style = yaml.FlowStyle
	case strings.ContainsAny(n.Value, "\r\n\u0085\u2028\u2029"):
		out.Style = yaml.DoubleQuotedStyle
	case IsNull(n):
		out.Value = "null"
	default:
		out.Style = n.Style & (yaml.SingleQuotedStyle | yaml.DoubleQuotedStyle)
	}
	for _, child := range n.Content {
		out.Content = append(out.Content, inline(child))
	}
	return out
}

// meaning returns n as plain values, for comparison.
func (f *File) meaning(n *Node) (v any) {
	_ = json.Unmarshal(f.JSON(orEmpty(n)), &v) // JSON writes nothing invalid
	return v
}

func orEmpty(n *Node) *Node {
	if n == nil {
		return &Node{Kind: yaml.MappingNode, Tag: "!!map"}
	}
	return n
}

// with returns a copy of n that has value at path, or nil if nothing is left of n.
func with(n *Node, path []string, value *Node) *Node {
	if len(path) == 0 {
		return value
	}
	i := keyIndex(n, path[0])
	switch {
	case i < 0 && value == nil:
		return n
	case !IsMap(n):
		return Nest(path, value)
	}
	out := *n
	out.Content = slices.Clone(n.Content)
	if i < 0 {
		out.Content = append(out.Content, Nest(path, value).Content...)
	} else if changed := with(n.Content[i+1], path[1:], value); changed != nil {
		out.Content[i+1] = changed
	} else {
		out.Content = slices.Delete(out.Content, i, i+2)
	}
	if len(out.Content) == 0 {
		return nil
	}
	return &out
}

// editor changes the lines of a document. Lines count from 0 here.
type editor struct {
	lines []string
	err   error
}

func isBlock(n *Node) bool { return IsMap(n) && n.Style&yaml.FlowStyle == 0 }

func (e *editor) setRoot(root *Node, path []string, value *Node) {
	switch {
	case root == nil:
		e.lines = append(e.lines, e.render(Nest(path, value), "")...)
	case isBlock(root):
		end := len(e.lines)
		i := slices.IndexFunc(e.lines[root.Line:], func(line string) bool { return isFence(line) || line == "..." })
		if i >= 0 {
			end = root.Line + i
		}
		e.set(root, end, path, value)
	default:
		root = inline(orEmpty(with(root, path, value)))
		if len(e.lines) > 1 {
			root.Style = 0 // a key on each line, as one line would be too long
		}
		e.lines = append(e.comments(0, len(e.lines), ""), e.render(root, "")...)
	}
}

// set edits a block mapping whose lines stop before end.
func (e *editor) set(mapping *Node, end int, path []string, value *Node) {
	indent := indentOf(e.lines[mapping.Content[0].Line-1])
	i := keyIndex(mapping, path[0])
	if i >= 0 && i+2 < len(mapping.Content) {
		end = mapping.Content[i+2].Line - 1
	}
	for isFiller(e.lines[end-1]) {
		end--
	}
	if i < 0 {
		e.lines = slices.Insert(e.lines, end, e.render(Nest(path, value), indent)...)
		return
	}
	key, old := mapping.Content[i], mapping.Content[i+1]
	changed := with(old, path[1:], value)
	if changed != nil && len(path) > 1 && isBlock(old) {
		e.set(old, end, path[1:], value)
		return
	}
	if isBlockList(old) && IsList(changed) && len(changed.Content) > 0 {
		e.setItems(old, end, changed)
		return
	}
	start := key.Line - 1
	var entry []string
	if changed != nil {
		if changed.Style&yaml.FlowStyle != 0 {
			changed = inline(changed)
		}
		entry = e.render(Nest(path[:1], changed), indent)
		if end == start+1 {
			entry[0] += trailingComment(e.lines[start])
		}
	}
	if changed == nil || end > start+1 {
		entry = append(e.comments(start, end, indent), entry...)
	}
	e.lines = slices.Replace(e.lines, start, end, entry...)
}

// comments returns, each as a line, the comments of an entry that is going away.
func (e *editor) comments(start, end int, indent string) []string {
	var kept []string
	for _, line := range e.lines[start:end] {
		if strings.HasPrefix(strings.TrimSpace(line), "#") {
			kept = append(kept, line)
		} else if comment := trailingComment(line); comment != "" {
			kept = append(kept, indent+strings.TrimSpace(comment))
		}
	}
	return kept
}

// trailingComment returns the comment that ends a line, with the spaces before it.
// It reads the text, since the parser drops some comments, such as one after "[".
func trailingComment(line string) string {
	line = strings.TrimRight(line, " \t")
	for i := 0; i < len(line); i++ {
		if line[i] == '#' && i > 0 && (line[i-1] == ' ' || line[i-1] == '\t') {
			return line[len(strings.TrimRight(line[:i], " \t")):]
		}
		if i == 0 || strings.IndexByte(" \t[{,:", line[i-1]) >= 0 {
			i += max(quotedLength(line[i:])-1, 0)
		}
	}
	return ""
}

// quotedLength returns the length of the quoted text that s starts with, or 0 if there is none.
func quotedLength(s string) int {
	quote := s[0]
	if quote != '"' && quote != '\'' {
		return 0
	}
	for i := 1; i < len(s); i++ {
		switch {
		case quote == '"' && s[i] == '\\', quote == '\'' && strings.HasPrefix(s[i:], "''"):
			i++
		case s[i] == quote:
			return i + 1
		}
	}
	return 0
}

// render writes n as lines, indented as its neighbours are.
func (e *editor) render(n *Node, indent string) []string {
	data, err := yaml.Dump(n, yaml.WithIndent(2), yaml.WithLineWidth(-1), yaml.WithQuotePreference(yaml.QuoteDouble))
	if err != nil {
		e.err = err
	}
	tabs := slices.ContainsFunc(e.lines, func(line string) bool {
		return strings.HasPrefix(line, "\t") && !isFiller(line)
	})
	lines := strings.Split(strings.TrimSuffix(string(data), "\n"), "\n")
	for i, line := range lines {
		own := indentOf(line)
		if tabs {
			line = strings.Repeat("\t", len(own)/2) + line[len(own):]
		}
		lines[i] = indent + line
	}
	return lines
}

func indentOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }

// isFiller reports whether a line is blank or a comment.
func isFiller(line string) bool {
	line = strings.TrimSpace(line)
	return line == "" || line[0] == '#'
}
