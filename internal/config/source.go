package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"dsr/internal/checkout"
	"dsr/internal/text"
)

// ProjectFile is the name of a checkout's config.
const ProjectFile = "dsr.yaml"

// The limits on a config file: its bytes, and the keys of one section.
const (
	MaxSize    = 1 << 20
	MaxEntries = 2000
)

// UserFile returns the path of the user's config, whether or not it exists. It
// is "" for a user with no home folder.
func UserFile() string {
	if base := os.Getenv("XDG_CONFIG_HOME"); filepath.IsAbs(base) {
		return filepath.Join(base, "dsr", "config.yaml")
	}
	if home, _ := os.UserHomeDir(); filepath.IsAbs(home) {
		return filepath.Join(home, ".config", "dsr", "config.yaml")
	}
	return ""
}

// ProjectPath returns the dsr.yaml that applies in dir or, if there is none, the
// place for one: the root of the checkout.
func ProjectPath(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	var path string
	dirs := checkout.Dirs(dir)
	for _, dir := range dirs {
		path = filepath.Join(dir, ProjectFile)
		if _, err := os.Lstat(path); err == nil {
			break
		}
	}
	if root := dirs[len(dirs)-1]; !checkout.Holds(root, path) {
		return "", fmt.Errorf("%s leads outside %s", path, root)
	}
	return path, nil
}

// source is one reading of a place where a file of settings may be.
type source struct {
	layer Layer
	path  string
	// within, if set, is the untrusted checkout that the file may not lead out of.
	within string

	data    string
	missing bool
	err     error
}

// sources lists those places, lowest layer first and, in a checkout, nearest first.
func (o Options) sources() []source {
	var all []source
	if path := UserFile(); path != "" {
		all = append(all, source{layer: FromUser, path: path})
	}
	dirs := checkout.Dirs(o.Dir)
	var within string
	if !o.Trust {
		within = dirs[len(dirs)-1]
	}
	for _, dir := range dirs {
		all = append(all,
			source{layer: FromProject, path: filepath.Join(dir, ProjectFile), within: within},
			source{layer: fromMCPFile, path: filepath.Join(dir, ".mcp.json"), within: within})
	}
	if o.File != "" {
		all = append(all, source{layer: FromFile, path: o.File})
	}
	return all
}

// read returns s with the file as it now stands.
func (s source) read() source {
	var data []byte
	if s.within != "" {
		data, s.err = checkout.ReadFile(s.within, s.path, MaxSize)
	} else {
		data, s.err = text.ReadFile(s.path, MaxSize)
	}
	s.data = string(data)
	s.missing = errors.Is(s.err, fs.ErrNotExist) || errors.Is(s.err, syscall.ENOTDIR)
	if s.missing && s.layer != FromFile {
		s.err = nil
	}
	return s
}

// nearest returns the first file of a layer that exists.
func nearest(sources []source, layer Layer) (source, bool) {
	for _, s := range sources {
		if s.layer == layer && (!s.missing || s.err != nil) {
			return s, true
		}
	}
	return source{}, false
}
