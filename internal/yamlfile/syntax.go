package yamlfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"go.yaml.in/yaml/v4"
	"go.yaml.in/yaml/v4/plugin/loaderlimits"
)

const (
	bracesHint   = `put quotes around text that holds "{{"`
	oddSpaceHint = "a no-break or wide space near here is not a space to YAML; type a plain one"
)

// compose returns the document as it is written, aliases and all.
func (f *File) compose(data []byte) (root *Node, ok bool) {
	// A node takes a hundred times the memory of the "a," that makes it, so they are counted first.
	if marks(data) > MaxMarks && (!json.Valid(data) || marks(withoutStrings(data)) > MaxMarks) {
		f.Errorf(nil, "the file has more than the limit of %d colons, commas, dashes and brackets", MaxMarks).Hint =
			"split it into several files, or write it as JSON, where those inside strings don't count"
		return nil, false
	}
	roots, err := documents(asYAML(data))
	switch {
	case err != nil:
		f.syntaxFault(err)
	case len(roots) > 1:
		f.Errorf(roots[1], "a second document starts here").Hint = `remove the "---" line above, and join the two`
	case len(roots) == 1:
		return roots[0], true
	default:
		return nil, true
	}
	return nil, false
}

// marks counts what may start a node.
func marks(data []byte) (n int) {
	for _, mark := range []string{":", ",", "[", "{", "- ", "-\t", "-\n", "-\r", "? ", "?\t", "?\n", "?\r"} {
		n += bytes.Count(data, []byte(mark))
	}
	return n
}

// withoutStrings returns what valid JSON has outside its strings.
func withoutStrings(data []byte) (rest []byte) {
	for i, inside := 0, false; i < len(data); i++ {
		switch {
		case data[i] == '\\':
			i++
		case data[i] == '"':
			inside = !inside
		case !inside:
			rest = append(rest, data[i])
		}
	}
	return rest
}

// documents returns the first two documents that hold anything.
func documents(data []byte) (roots []*Node, err error) {
	// A bracket that opens a file might open a key, so the scanner would hold
	// every token up to its end, which triples the memory. After a marker it can't.
	var marker string
	if bytes.HasPrefix(data, []byte("[")) || bytes.HasPrefix(data, []byte("{")) {
		marker = "--- "
	}
	loader, err := yaml.NewLoader(io.MultiReader(strings.NewReader(marker), bytes.NewReader(data)),
		yaml.WithPlugin(loaderlimits.New(loaderlimits.DepthValue(MaxDepth))))
	for err == nil && len(roots) < 2 {
		var doc Node
		err = loader.Load(&doc)
		if err == nil && len(doc.Content) > 0 && !IsNull(doc.Content[0]) {
			roots = append(roots, shiftFirstLine(doc.Content[0], len(marker)))
		}
	}
	if load, ok := errors.AsType[*yaml.LoadError](err); ok {
		for _, mark := range []*yaml.Mark{&load.Mark, &load.ContextMark} {
			if mark.Line == 1 {
				mark.Column -= len(marker)
			}
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return roots, err
}

func shiftFirstLine(n *Node, left int) *Node {
	if n.Line == 1 {
		n.Column -= left
		for _, child := range n.Content {
			shiftFirstLine(child, left)
		}
	}
	return n
}

// asYAML rewrites, line for line, two forms that are clear but are not quite
// YAML: JSON, and a file that is indented with tabs throughout.
func asYAML(data []byte) []byte {
	data = withoutJSONComments(data)
	start := bytes.TrimLeft(data, "[{ \t\r\n")
	lead := data[:len(data)-len(start)]
	if bytes.ContainsAny(lead, "[{") && bytes.HasPrefix(start, []byte(`"`)) {
		return jsonOnly().ReplaceAllFunc(data, yamlEscape)
	}
	if !bytes.Contains(data, []byte("\n\t")) || bytes.Contains(data, []byte("\n ")) {
		return data
	}
	var spaced []byte
	for line := range bytes.Lines(data) {
		rest := bytes.TrimLeft(line, "\t")
		spaced = append(append(spaced, strings.Repeat("  ", len(line)-len(rest))...), rest...)
	}
	return spaced
}

// withoutJSONComments drops the "//" comments of a file that is JSON but for them.
// YAML would take one for the start of the next value.
func withoutJSONComments(data []byte) []byte {
	start := bytes.TrimSpace(data)
	if bytes.IndexAny(start, "[{/") != 0 || !bytes.Contains(data, []byte("//")) || json.Valid(data) {
		return data
	}
	plain := regexp.MustCompile(`("(?:[^"\\\n]|\\.)*")|//[^\r\n]*`).ReplaceAll(data, []byte("$1"))
	if json.Valid(plain) {
		return plain
	}
	return data
}

// jsonOnly matches what a JSON string may hold and a YAML one may not: above all
// an emoji as a pair of escapes, which is how Python writes one. It also matches
// an escaped backslash, so as to step over it.
var jsonOnly = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)\\\\|\\ud[89ab]..\\ud[c-f]..|\\ud[89a-f]..` +
		`|[\x7f-\x9f\x{2028}\x{2029}\x{feff}\x{fffe}\x{ffff}]`)
})

func yamlEscape(match []byte) []byte {
	var s string
	if json.Unmarshal([]byte(`"`+string(match)+`"`), &s) != nil {
		return match // for the parser to refuse
	}
	quoted := strconv.QuoteToASCII(s)
	return []byte(quoted[1 : len(quoted)-1])
}

// syntaxFault records the parser's error, with a hint if the cause is a common one.
func (f *File) syntaxFault(err error) {
	load, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		f.Errorf(nil, "%v", err)
		return
	}
	mark, message := load.Mark, load.Message
	if load.ContextMark.Line > 0 && (f.Line(mark.Line) == "" || strings.Contains(message, "could not find")) {
		mark = load.ContextMark // the parser ran on past the line at fault
	}
	fault := f.Errorf(&Node{Line: mark.Line, Column: mark.Column}, "%s", message)
	line := f.Line(mark.Line)
	switch {
	case hasOddSpace(f.Line(mark.Line - 1)):
		fault.Hint = oddSpaceHint
	case strings.Contains(message, "depth"):
		fault.Message = fmt.Sprintf("nested more deeply than the limit of %d levels", MaxDepth)
	case strings.HasPrefix(line, "```"):
		fault.Hint = "remove the ``` lines around the text"
	case strings.HasPrefix(strings.TrimSpace(line), "//") || strings.HasPrefix(strings.TrimSpace(f.Line(mark.Line-1)),
		"//"):
		fault.Hint = `a comment starts with "#", not "//"`
	case strings.Contains(indentOf(line), "\t") || strings.Contains(message, "tab"):
		fault.Hint = "this line is indented with a tab; use spaces throughout"
	case strings.Contains(message, "control characters"):
		fault.Hint = "save the file as plain UTF-8 text"
	case strings.Contains(message, "escape") || strings.Contains(message, "hexadecimal"):
		fault.Hint = `a backslash is special in "double quotes"; use 'single quotes'`
	case strings.Contains(line, "{{"):
		fault.Hint = bracesHint
	case strings.Contains(message, "mapping values") && strings.Count(line+" ", ": ") > 1:
		fault.Hint = `put quotes around text that holds ": "`
	case strings.Contains(message, "anchor") || strings.Contains(load.ContextMsg, "alias") || strings.Contains(message,
		"cannot start"):
		fault.Hint = "put quotes around text that starts with *, &, @, % or `"
	case strings.ContainsAny(line, "：，“”"):
		fault.Hint = "YAML needs plain punctuation around values, not ：，“ or ”"
	case strings.Contains(message, "could not find expected ':'"):
		fault.Hint = `write "key: value" with a space after the colon, and indent a line that goes on from the one above`
	case strings.Contains(message, "expected") && strings.ContainsAny(line, `]"'`):
		fault.Hint = "check the indentation and commas; " +
			"text that starts with a quote or a bracket needs quotes around all of it"
	default:
		fault.Hint = "check the indentation, and that each quote and bracket is closed"
	}
}
