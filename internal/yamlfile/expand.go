package yamlfile

import "go.yaml.in/yaml/v4"

// extent is the size that a node has with its aliases expanded.
type extent struct{ values, text, depth int }

// expander replaces aliases by the nodes that they name and flattens merge
// keys. Nodes are shared, not copied, so measuring a file costs no more than
// its own length however large its expansion.
type expander struct {
	file    *File
	done    map[*Node]extent // the anchored nodes that are complete
	stopped bool
}

func (e *expander) expand(n *Node) (*Node, extent) {
	if n.Kind == yaml.AliasNode {
		size, ok := e.done[n.Alias]
		if !ok {
			e.stop(n, "alias *%s is inside the value that it names", n.Value)
		}
		e.file.aliased[n.Alias] = true
		return n.Alias, size
	}
	size := extent{values: 1, text: len(n.Value)}
	for i, written := range n.Content {
		child, inner := e.expand(written)
		n.Content[i] = child
		size = extent{size.values + inner.values, size.text + inner.text, max(size.depth, inner.depth+1)}
		switch {
		case size.values > MaxValues || size.text > MaxText:
			e.stop(
				written,
				"with its aliases expanded, the file passes the limit of %d values or %d MiB",
				MaxValues,
				MaxText>>20,
			)
		case size.depth > MaxDepth:
			e.stop(written, "nested more deeply than the limit of %d levels", MaxDepth)
		}
		if e.stopped {
			return n, size
		}
	}
	if IsMap(n) {
		e.flatten(n)
	}
	if n.Anchor != "" {
		e.done[n] = size
	}
	return n, size
}

func (e *expander) stop(at *Node, format string, args ...any) {
	if !e.stopped {
		e.file.Errorf(at, format, args...)
	}
	e.stopped = true
}

// flatten leaves a mapping with each key once: its own, then those that it merges in.
func (e *expander) flatten(n *Node) {
	var merged []*Node
	first := map[string]*Node{}
	content := n.Content[:0]
	for key, value := range Pairs(n) {
		switch earlier := first[key.Value]; {
		case key.Tag == "!!merge":
			merged = append(merged, Items(value)...)
		case key.Kind != yaml.ScalarNode:
			content = append(content, key, value) // as in {{item}}; the decoder explains it
		case earlier != nil:
			e.file.Errorf(key, "duplicate key %q; the first is on line %d", key.Value, earlier.Line)
		default:
			first[key.Value] = key
			content = append(content, key, value)
		}
	}
	for _, other := range merged {
		if !IsMap(other) {
			e.file.Errorf(other, `"<<" merges in keys and values, not %s`, describe(other))
		}
		for key, value := range Pairs(other) {
			if first[key.Value] == nil {
				first[key.Value] = key
				content = append(content, key, value)
			}
		}
	}
	n.Content = content
}
