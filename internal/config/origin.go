package config

import (
	"slices"
	"strconv"

	"dsr/internal/yamlfile"
)

// Layer names a source of settings.
type Layer string

// The layers, lowest first.
const (
	FromDefault Layer = "default"
	FromUser    Layer = "user"
	FromProject Layer = "project"
	FromFile    Layer = "config"
	FromEnv     Layer = "env"
	FromFlag    Layer = "flag"

	fromMCPFile Layer = ".mcp.json"
)

// Above reports whether l overrides other.
func (l Layer) Above(other Layer) bool {
	order := []Layer{FromDefault, FromUser, FromProject, FromFile, FromEnv, FromFlag}
	return slices.Index(order, l) > slices.Index(order, other)
}

// Origin says where a value came from.
type Origin struct {
	Layer Layer `json:"layer"`
	// Where is a file and line, a variable, a flag or a preset; "" for a plain default.
	Where string `json:"where,omitempty"`
}

func (o Origin) String() string {
	if o.Where == "" {
		return string(o.Layer)
	}
	return o.Where
}

// Origin returns the origin of the value at a path, such as "tiers", "hard", "model".
func (l *Loaded) Origin(path ...string) Origin {
	for n := len(path); n > 0; n-- {
		if origin, ok := l.derived[JoinKey(path[:n])]; ok {
			return origin
		}
	}
	top, node := l.written(path...)
	switch {
	case node == nil:
		return Origin{Layer: FromDefault}
	case node.Line == 0:
		return Origin{top.from, top.Name}
	}
	return Origin{top.from, top.Name + ":" + strconv.Itoa(node.Line)}
}

// written returns the highest layer that gives a value at path, and the value; or a nil node.
func (l *Loaded) written(path ...string) (layer, *yamlfile.Node) {
	for _, top := range slices.Backward(l.layers) {
		if node := yamlfile.Lookup(top.Root, path...); node != nil {
			return top, node
		}
	}
	return layer{}, nil
}

func (l *Loaded) given(path ...string) bool {
	_, node := l.written(path...)
	return node != nil
}

// faultf records a fault where the value at path was written, if it was.
func (l *Loaded) faultf(path []string, format string, args ...any) *yamlfile.Fault {
	if top, node := l.written(path...); node != nil {
		return top.Errorf(node, format, args...)
	}
	return &yamlfile.Fault{}
}
