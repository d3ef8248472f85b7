package toolrouter

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

const (
	// maxName is the longest tool name that every provider takes.
	maxName = 64
	// maxServerName leaves room in a name for the tool's own.
	maxServerName = 32
)

// Kind says what an id names.
type Kind string

// The kinds. A server has an id only so that a journal can record its state.
const (
	KindTool   Kind = "tool"
	KindSkill  Kind = "skill"
	KindServer Kind = "server"
)

// ID returns the id of something of this kind.
func (k Kind) ID(name string) string { return string(k) + ":" + name }

// ParseID splits an id such as "skill:notes". A bare name is a tool's.
func ParseID(id string) (Kind, string) {
	id = strings.TrimSpace(id)
	for _, kind := range []Kind{KindTool, KindSkill, KindServer} {
		if name, ok := strings.CutPrefix(id, kind.ID("")); ok {
			return kind, name
		}
	}
	return KindTool, id
}

// rawName spells a tool's name as users would, whether or not providers take it.
func rawName(server, tool string) string { return "mcp__" + server + "__" + tool }

// namePrefix returns what the names of a server's tools begin with.
func namePrefix(server string) string {
	server = legal(server)
	return rawName(server[:min(len(server), maxServerName)], "")
}

// toolName returns a name that providers take. One that had to be altered, or
// that another server and tool could spell too, ends in a digest of the original.
// So it depends on no other tool, and stays the same from run to run.
func toolName(server, tool string) string {
	name := namePrefix(server) + legal(tool)
	if name == rawName(server, tool) && len(name) <= maxName && !strings.Contains(server+"_", "__") {
		return name
	}
	digest := sha256.Sum256(fmt.Appendf(nil, "%q%q", server, tool))
	suffix := fmt.Sprintf("_%x", digest[:4])
	return name[:min(len(name), maxName-len(suffix))] + suffix
}

func legal(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' {
			return r
		}
		return '_'
	}, name)
}

// mayMatch reports whether a name or glob can match a name with a prefix. When
// in doubt it says yes.
func mayMatch(pattern, prefix string) bool {
	wild := strings.IndexAny(pattern, `*?[{\`)
	if wild < 0 {
		return strings.HasPrefix(pattern, prefix)
	}
	return strings.HasPrefix(pattern[:wild], prefix) || strings.HasPrefix(prefix, pattern[:wild])
}
