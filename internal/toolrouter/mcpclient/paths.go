package mcpclient

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"dsr/internal/checkout"
)

// PathInCheckout reports whether a call's arguments name a file of the checkout
// that the server runs in. A relative path counts only if the server was given a
// folder there: to another, such as a forge's, it names a file elsewhere.
func (s *Server) PathInCheckout(arguments json.RawMessage) bool {
	var members map[string]any
	if s.opts.Config.URL != "" || json.Unmarshal(arguments, &members) != nil {
		return false
	}
	dir, root := s.opts.Dir, checkout.Root(s.opts.Dir)
	servesFolder := slices.ContainsFunc(s.opts.Config.Args, func(arg string) bool {
		path := from(dir, arg[strings.Index(arg, "=")+1:])
		info, err := os.Stat(path)
		return err == nil && info.IsDir() && (checkout.Holds(root, path) || checkout.Holds(path, root))
	})
	inCheckout := func(value any) bool {
		path, _ := value.(string)
		local := servesFolder || filepath.IsAbs(path) || path == "."
		return path != "" && local && !strings.HasPrefix(path, "~") && checkout.Holds(root, from(dir, path))
	}
	for name, value := range members {
		list, _ := value.([]any)
		if namesPath(name) && (inCheckout(value) || slices.ContainsFunc(list, inCheckout)) {
			return true
		}
	}
	return false
}

func namesPath(parameter string) bool {
	words := []string{"path", "file", "dir", "folder", "repo", "source", "destination", "cwd", "root"}
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(strings.ToLower(parameter), word) })
}

// from returns path as a program that runs in dir takes it.
func from(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}
