package tree

import (
	"bytes"
	"os"
	"path/filepath"
)

// Installers write the project's absolute path into launchers and editable
// installs. A plain copy of those would run the code in the folder that it came from.

// markOrigin notes which of a layer's files name the folder that they were made
// for. It reads only those that candidate accepts.
func (l *layer) markOrigin(origin string, candidate func(name string) bool) {
	const largest = 64 << 20
	l.origin = origin
	for _, e := range l.manifest {
		if e.mode.IsRegular() && e.size <= largest && candidate(e.name) {
			content, _ := os.ReadFile(filepath.Join(l.files(), e.name)) // copying it gives the error
			e.namesOrigin = bytes.Contains(content, []byte(origin))
		}
	}
}

// relocate replaces a folder's path wherever it is not part of a longer name. A
// file that is not text stays as it is, unless its length would too.
func relocate(content []byte, from, to string) []byte {
	binary := bytes.IndexByte(content, 0) >= 0
	if binary && len(from) != len(to) {
		return content
	}
	if binary {
		return bytes.ReplaceAll(content, []byte(from), []byte(to))
	}
	var moved []byte
	for {
		before, after, found := bytes.Cut(content, []byte(from))
		moved = append(moved, before...)
		if !found {
			return moved
		}
		partOfAnother := len(moved) > 0 && isInName(moved[len(moved)-1]) || len(after) > 0 && isInName(after[0])
		if partOfAnother && len(from) != len(to) {
			moved = append(moved, from...)
		} else {
			moved = append(moved, to...)
		}
		content = after
	}
}

func isInName(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '-' || c == '_' || c == '.'
}
