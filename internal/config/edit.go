package config

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"

	"github.com/google/renameio/v2"

	"dsr/internal/fault"
	"dsr/internal/fsutil"
	"dsr/internal/yamlfile"
)

// Inherit, as the value given to [ParseChange], removes the key.
const Inherit = "inherit"

// Change gives one key a value.
type Change struct {
	// Path leads to the key, as in "tools", "mcp__docs__*", "policy".
	Path []string
	// Value is anything that encodes as YAML. Nil removes the key, and any
	// section that this leaves empty.
	Value any
}

// ParseChange reads a dotted key and its value as a user types them. A list is
// "a,b" or YAML, a section is YAML, and [Inherit] removes the key.
func ParseChange(key, value string) (Change, error) {
	path, t, err := splitKey(key)
	if err != nil || value == Inherit {
		return Change{Path: path}, err
	}
	isList := t.Kind() == reflect.Slice
	isSection := t.Kind() == reflect.Struct || t.Kind() == reflect.Map || t.Kind() == reflect.Pointer
	switch {
	case isList && t.Elem().Kind() == reflect.String && !strings.HasPrefix(strings.TrimSpace(value), "["):
		return Change{path, yamlfile.SplitList(value)}, nil
	case t.Kind() == reflect.String || !isList && !isSection && strings.TrimSpace(value) == "":
		return Change{path, value}, nil
	}
	file, err := yamlfile.Parse("the value of "+key, []byte(value))
	if err != nil {
		return Change{}, err
	}
	if file.Root == nil {
		return Change{Path: path}, nil
	}
	return Change{path, file.Root}, file.Err()
}

// Edit makes all of the changes to a config file, or none if the result would not
// load, alone or among the layers of opts. It keeps comments, blank lines and the
// file's mode, and is safe beside other readers and editors.
func Edit(opts Options, file string, changes ...Change) error {
	opts, err := opts.absolute()
	if err != nil {
		return err
	}
	return rewrite(file, func(s source) ([]byte, error) {
		data, err := s.with(changes)
		if err != nil {
			return nil, err
		}
		// Settings that are broken already may take more than one edit to put right.
		if err := opts.loadWith(s.path, string(data)); err != nil && opts.loadWith(s.path, s.data) == nil {
			return nil, notSaved(err)
		}
		return data, nil
	})
}

// loadWith returns the error that [Load] would if file held data.
func (o Options) loadWith(file, data string) error {
	sources := o.sources()
	for i, s := range sources {
		if s.path == file {
			sources[i].data = data
		} else {
			sources[i] = s.read()
		}
	}
	_, err := build(o, sources, envLayers(o.Dir))
	return err
}

// with returns the file's text after some changes.
func (s source) with(changes []Change) (data []byte, err error) {
	data = []byte(s.data)
	for _, change := range changes {
		data, err = yamlfile.Set(s.path, data, change.Path, change.Value)
		if err != nil {
			return nil, err
		}
	}
	return data, nil
}

// rewrite gives a file the text that edit makes of it. Other editors wait meanwhile.
func rewrite(file string, edit func(source) ([]byte, error)) error {
	if file == "" {
		return fault.Errorf("there is no home folder to keep settings in").WithHint("set HOME or XDG_CONFIG_HOME")
	}
	file, err := filepath.Abs(file)
	if err != nil {
		return err
	}
	target := file
	if resolved, err := filepath.EvalSymlinks(file); err == nil {
		target = resolved // a link into a dotfiles folder stays a link
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
		return err
	}
	// A lock on the file would not outlive its replacement.
	lock, err := fsutil.Lock(filepath.Dir(target))
	if err != nil {
		return err
	}
	defer lock.Close()

	s := source{layer: FromUser, path: file}.read()
	if s.err != nil {
		return s.err
	}
	data, err := edit(s)
	if err != nil || string(data) == s.data {
		return err
	}
	if err := loadable(file, data); err != nil {
		return notSaved(err)
	}
	return renameio.WriteFile(target, data, 0o600)
}

func notSaved(err error) error { return fmt.Errorf("nothing was saved:\n%w", err) }

// loadable checks a file's new text over the user's file, which is the one
// layer that lies beneath it everywhere.
func loadable(file string, data []byte) error {
	if len(data) > MaxSize {
		return fmt.Errorf("%s would be larger than the limit of %d KiB", file, MaxSize>>10)
	}
	sources := []source{{layer: FromFile, path: file, data: string(data)}}
	if user := UserFile(); user != "" && user != file {
		sources = append(sources, source{layer: FromUser, path: user}.read())
	}
	_, err := build(Options{}, sources, nil)
	return err
}
