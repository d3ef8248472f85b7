package yamlfile

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// isNew is the source of an item that continues no old one.
const isNew = -1

// sourcesOf returns, for each item of a new list, the index of the old item that it continues, so that
// comments can stay with their items. Equal items pair up first, then those between them, in order.
func sourcesOf(old, now []string) []int {
	places := map[string][]int{}
	for i, item := range old {
		places[item] = append(places[item], i)
	}
	sources := make([]int, 0, len(now))
	next := 0 // the first old item that is still free
	pairUpTo := func(oldEnd, nowEnd int) {
		for ; len(sources) < nowEnd; next++ {
			if next < oldEnd {
				sources = append(sources, next)
			} else {
				sources = append(sources, isNew)
			}
		}
	}
	for i, item := range now {
		at, _ := slices.BinarySearch(places[item], next)
		if at == len(places[item]) {
			continue
		}
		equal := places[item][at]
		pairUpTo(equal, i)
		sources, next = append(sources, equal), equal+1
	}
	pairUpTo(len(old), len(now))
	return sources
}

// asJSON returns a node in a form that can be compared.
func asJSON(n *Node) string { return string(new(File).JSON(n)) }

func itemsAsJSON(list *Node) []string {
	items := make([]string, len(list.Content))
	for i, item := range list.Content {
		items[i] = asJSON(item)
	}
	return items
}

func isBlockList(n *Node) bool { return IsList(n) && n.Style&yaml.FlowStyle == 0 }

// setItems makes a block list whose lines stop before end hold the items of now. It works
// upwards, so that the items still to do stay on the lines where they were parsed.
func (e *editor) setItems(old *Node, end int, now *Node) {
	sources := sourcesOf(itemsAsJSON(old), itemsAsJSON(now))
	indent := indentOf(e.lines[e.dashLine(old.Content[0])])
	left := len(now.Content)
	insertNew := func(at int) {
		for ; left > 0 && sources[left-1] == isNew; left-- {
			e.lines = slices.Insert(e.lines, at, e.renderItem(now.Content[left-1], indent))
		}
	}
	for i, item := range slices.Backward(old.Content) {
		for isFiller(e.lines[end-1]) {
			end--
		}
		insertNew(end)
		start := e.dashLine(item)
		if left > 0 && sources[left-1] == i {
			left--
			e.setItem(item, start, end, now.Content[left])
		} else {
			e.lines = slices.Replace(e.lines, start, end, e.comments(start, end, indent)...)
		}
		end = start
	}
	insertNew(end)
}

// dashLine returns the line of the dash that opens an item.
func (e *editor) dashLine(item *Node) int {
	line := item.Line - 1
	for line > 0 && !strings.HasPrefix(strings.TrimSpace(e.lines[line]), "-") {
		line--
	}
	return line
}

func (e *editor) renderItem(item *Node, indent string) string {
	return e.render(&Node{Kind: yaml.SequenceNode, Tag: "!!seq", Content: []*Node{item}}, indent)[0]
}

// setItem changes the item that stands on the lines from start up to end.
func (e *editor) setItem(old *Node, start, end int, now *Node) {
	indent := indentOf(e.lines[start])
	switch {
	case asJSON(old) == asJSON(now):
	case isBlock(old) && IsMap(now) && len(now.Content) > 0 && old.Line-1 == start:
		// Without its dash the item is a mapping like any other.
		e.lines[start] = indent + " " + e.lines[start][len(indent)+1:]
		e.setKeys(old, end, now)
		for isFiller(e.lines[start]) {
			start++
		}
		e.lines[start] = indent + "-" + e.lines[start][len(indent)+1:]
	case end == start+1:
		e.lines[start] = e.renderItem(now, indent) + trailingComment(e.lines[start])
	default:
		item := append(e.comments(start, end, indent), e.renderItem(now, indent))
		e.lines = slices.Replace(e.lines, start, end, item...)
	}
}

// setKeys makes a block mapping whose lines stop before end hold the keys of now.
func (e *editor) setKeys(old *Node, end int, now *Node) {
	for i := len(now.Content) - 2; i >= 0; i -= 2 {
		key := now.Content[i].Value
		if keyIndex(old, key) < 0 {
			e.set(old, end, []string{key}, now.Content[i+1])
		}
	}
	for i := len(old.Content) - 2; i >= 0; i -= 2 {
		key := old.Content[i].Value
		value := Lookup(now, key)
		if asJSON(value) != asJSON(old.Content[i+1]) {
			e.set(old, end, []string{key}, value)
		}
	}
}
