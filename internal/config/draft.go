package config

import (
	"cmp"
	"slices"

	"dsr/internal/yamlfile"
)

// Draft is one reading of the settings, in which changes to the edited file can be tried.
type Draft struct {
	// Saved holds what the edited file alone says.
	Saved Config

	opts    Options
	root    *yamlfile.Node
	sources []source
	edited  source
}

// Edited returns the file that a user's changes go to, and its layer: the --config file, or else the user's own.
func (o Options) Edited() (string, Layer) {
	if o.File != "" {
		return o.File, FromFile
	}
	return UserFile(), FromUser
}

// NewDraft reads the settings. It fails only if the edited file can't be understood.
func NewDraft(opts Options) (*Draft, error) {
	opts, err := opts.absolute()
	if err != nil {
		return nil, err
	}
	d := &Draft{opts: opts}
	_, layer := opts.Edited()
	for _, s := range opts.sources() {
		s = s.read()
		d.sources = append(d.sources, s)
		if s.layer == layer {
			d.edited = s
		}
	}
	file, err := yamlfile.Parse(d.edited.path, []byte(d.edited.data))
	if err != nil || d.edited.err != nil {
		return nil, cmp.Or(d.edited.err, err)
	}
	d.root = file.Root
	file.Decode(file.Root, &d.Saved)
	return d, file.Err()
}

// Has reports whether the edited file gives a value at a path.
func (d *Draft) Has(path ...string) bool { return yamlfile.Lookup(d.root, path...) != nil }

// Try returns the settings that some changes would give, and writes nothing. If those
// are faulty but can be parsed, it returns them beside the error, only for showing.
func (d *Draft) Try(changes ...Change) (*Loaded, error) {
	data, err := d.edited.with(changes)
	if err != nil {
		return nil, err
	}
	sources := slices.Clone(d.sources)
	for i, s := range sources {
		if s.layer == d.edited.layer {
			sources[i].data, sources[i].missing = string(data), false
		}
	}
	return assemble(d.opts, sources, envLayers(d.opts.Dir))
}

// Revise is [Edit] for changes that depend on what the edited file holds: no other editor can
// come between plan and the save. The result must load with every layer of opts.
func Revise(opts Options, plan func(*Draft) ([]Change, error)) error {
	opts, err := opts.absolute()
	if err != nil {
		return err
	}
	file, _ := opts.Edited()
	return rewrite(file, func(source) ([]byte, error) {
		draft, err := NewDraft(opts)
		if err != nil {
			return nil, err
		}
		changes, err := plan(draft)
		if err != nil {
			return nil, err
		}
		if _, err := draft.Try(changes...); err != nil {
			return nil, notSaved(err)
		}
		return draft.edited.with(changes)
	})
}
