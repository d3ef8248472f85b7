// Package yamlfile reads and edits the YAML and JSON files that people write.
//
// Start with [Parse], then [File.Decode] and [File.Err]. A file collects its
// faults instead of stopping at the first, so that one message lists them all,
// each with its position, its line and a hint.
package yamlfile

import (
	"iter"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
)

// The limits on a file. Its size in bytes is for the caller to limit.
const (
	// MaxDepth is how deeply its values may nest.
	MaxDepth = 100
	// MaxMarks is how many colons, commas, list dashes and opening brackets it may hold.
	MaxMarks = 1_000_000
	// MaxValues is how many keys and values it may hold once its aliases are expanded.
	MaxValues = 4_000_000
	// MaxText is how many bytes of text those may hold.
	MaxText = 256 << 20
)

// Node is a value with its position. The nodes of a [File] hold no alias or merge key.
type Node = yaml.Node

// File is a parsed document and the faults found in it so far.
type File struct {
	Name string
	// Root is nil if the file holds nothing but comments.
	Root *Node
	// Lenient skips unknown keys and takes max_turns for maxTurns, as suits a
	// file that belongs to another program.
	Lenient bool

	data    string
	starts  []int32 // of its lines, found on first use
	aliased map[*Node]bool
	faults  []*Fault
	seen    map[faultKey]bool
}

// Parse reads UTF-8 text that holds one document. It fails if the text cannot
// be read at all; lesser faults wait in [File.Err].
func Parse(name string, data []byte) (*File, error) {
	f := &File{Name: name, data: string(data), aliased: map[*Node]bool{}}
	root, ok := f.compose(data)
	if ok && root != nil {
		e := expander{file: f, done: map[*Node]extent{}}
		f.Root, _ = e.expand(root)
		ok = !e.stopped
	}
	if !ok {
		return nil, f.Err()
	}
	return f, nil
}

// CheckVersion fails if the file's "version" is above newest. Nothing else in
// such a file can be judged, so this comes before [File.Decode].
func (f *File) CheckVersion(newest int) error {
	if node := Lookup(f.Root, "version"); node != nil {
		if version, _ := strconv.ParseFloat(node.Value, 64); version > float64(newest) {
			problem := f.Errorf(node, "this file is of version %s, and this dsr reads up to version %d", node.Value, newest)
			problem.Hint = "upgrade dsr"
			return f.Err()
		}
	}
	return nil
}

// Line returns a line of the file, counted from 1, or "" if there is none.
func (f *File) Line(n int) string {
	if f.starts == nil {
		f.starts = append(make([]int32, 0, strings.Count(f.data, "\n")+1), 0)
		for i, b := range []byte(f.data) {
			if b == '\n' || b == '\r' && !strings.HasPrefix(f.data[i+1:], "\n") {
				f.starts = append(f.starts, int32(i+1))
			}
		}
	}
	if n < 1 || n > len(f.starts) {
		return ""
	}
	end := len(f.data)
	if n < len(f.starts) {
		end = int(f.starts[n])
	}
	return strings.TrimRight(f.data[f.starts[n-1]:end], "\r\n")
}

func splitLines(s string) []string {
	return strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(s), "\n")
}

// IsNull reports whether n is missing or holds no value.
func IsNull(n *Node) bool {
	return n == nil || n.Kind == yaml.ScalarNode && n.Tag == "!!null"
}

// IsText reports whether n is a single value.
func IsText(n *Node) bool { return !IsNull(n) && n.Kind == yaml.ScalarNode }

// IsList reports whether n is a list.
func IsList(n *Node) bool { return n != nil && n.Kind == yaml.SequenceNode }

// IsMap reports whether n is a mapping.
func IsMap(n *Node) bool { return n != nil && n.Kind == yaml.MappingNode }

// Pairs yields the keys and values of a mapping in order, and nothing for any other node.
func Pairs(n *Node) iter.Seq2[*Node, *Node] {
	return func(yield func(key, value *Node) bool) {
		if !IsMap(n) {
			return
		}
		for pair := range slices.Chunk(n.Content, 2) {
			if !yield(pair[0], pair[1]) {
				return
			}
		}
	}
}

// Items returns the items of a list. Any other value is a list of one.
func Items(n *Node) []*Node {
	switch {
	case IsNull(n):
		return nil
	case IsList(n):
		return n.Content
	}
	return []*Node{n}
}

// Lookup returns the value at a path of keys, or nil if there is none.
func Lookup(n *Node, path ...string) *Node {
	for _, name := range path {
		i := keyIndex(n, name)
		if i < 0 {
			return nil
		}
		n = n.Content[i+1]
	}
	if IsNull(n) {
		return nil
	}
	return n
}

// keyIndex returns where a key stands in a mapping's content, or -1.
func keyIndex(n *Node, name string) int {
	for i := 0; IsMap(n) && i < len(n.Content); i += 2 {
		if n.Content[i].Value == name {
			return i
		}
	}
	return -1
}

// Text returns a node that holds s and stands in no file.
func Text(s string) *Node { return &Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: s} }

// Nest returns the mappings that lead along path to value.
func Nest(path []string, value *Node) *Node {
	for _, key := range slices.Backward(path) {
		value = &Node{Kind: yaml.MappingNode, Tag: "!!map", Content: []*Node{Text(key), value}}
	}
	return value
}

// SplitList returns the names in lists that were typed as "a, b". It is never nil.
func SplitList(lists ...string) []string {
	names := []string{}
	isComma := func(r rune) bool { return r == ',' || r == '，' }
	for name := range strings.FieldsFuncSeq(strings.Join(lists, ","), isComma) {
		name = strings.TrimSpace(name)
		if name != "" {
			names = append(names, name)
		}
	}
	return names
}

// IsBare reports whether n is written without quotes, brackets or a block marker.
func IsBare(n *Node) bool { return n.Style == 0 }

// IdleAnchor returns the "&name" before bare text if no alias uses it: its writer
// may have meant it as the first word. It returns "" if there is none.
func (f *File) IdleAnchor(n *Node) string {
	if !IsText(n) || !IsBare(n) || n.Anchor == "" || f.aliased[n] {
		return ""
	}
	return "&" + n.Anchor
}

// CutNumber returns the rest of bare text that YAML cut short at a number, as it
// does "fix bug #12 first". It returns "" if there is none.
func (f *File) CutNumber(n *Node) string {
	cut := f.CloseComment(n)
	if len(cut) < 2 || cut[1] < '0' || cut[1] > '9' {
		return ""
	}
	cut, _, _ = strings.Cut(cut, " # ")
	return " " + strings.TrimSpace(cut)
}

// CloseComment returns the comment that follows bare text after a single space,
// which its writer may have meant as more text. It returns "" if there is none.
func (f *File) CloseComment(n *Node) string {
	if !IsText(n) || !IsBare(n) || n.LineComment == "" {
		return ""
	}
	last := n.Value[strings.LastIndexAny(n.Value, " \n")+1:]
	// The text may be folded over several lines, but over no more than it has bytes.
	for line := n.Line; line <= n.Line+len(n.Value); line++ {
		if before, _, ok := strings.Cut(f.Line(line), " "+n.LineComment); ok {
			if strings.HasSuffix(before, last) {
				return n.LineComment
			}
			break
		}
	}
	return ""
}
