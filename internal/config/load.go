package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"dsr/internal/checkout"
	"dsr/internal/yamlfile"
	"dsr/tiers"
)

// Options say where settings come from.
type Options struct {
	// Dir is the working folder; "" for the current one.
	Dir string
	// File is the --config file, if any. It is the user's own choice, so it is trusted.
	File string
	// Trust takes endpoints, MCP servers and sandbox settings from the checkout.
	Trust bool
	Flags Flags
}

// Flags is the highest layer. A zero field changes nothing.
type Flags struct {
	// Model is "[PROVIDER/]MODEL". Like Effort, it pins every tier.
	Model  string
	Effort tiers.Effort
	// Sandbox is "on" or "off".
	Sandbox                                      string
	AllowNetwork, AllowRegistries, AllowLoopback bool
	// These add to the lists of the other layers.
	AllowHosts, AllowWrite, Env []string
}

// Loaded is the settings in effect, with every default filled in, every
// provider resolved and every path absolute. It never changes.
type Loaded struct {
	Config
	// Warnings name what was left out, and why.
	Warnings []string

	opts    Options
	sources []source
	layers  []layer // lowest first
	// own holds the rules from the user's own files, which a checkout can't lift.
	own struct{ tools, skills map[string]ToolRule }
	// derived holds the origins of values that no layer spells out, by [JoinKey].
	derived map[string]Origin
}

// layer is one parsed source of settings.
type layer struct {
	from Layer
	*yamlfile.File
	// dir is what the layer's paths are relative to.
	dir string
}

// Load reads and checks every layer. It needs no key: see [Loaded.Ready].
func Load(opts Options) (*Loaded, error) {
	opts, err := opts.absolute()
	if err != nil {
		return nil, err
	}
	sources := opts.sources()
	for i, s := range sources {
		sources[i] = s.read()
	}
	return build(opts, sources, envLayers(opts.Dir))
}

// absolute returns the options with absolute paths.
func (o Options) absolute() (_ Options, err error) {
	o.Dir, err = filepath.Abs(o.Dir)
	if o.File != "" {
		o.File = absolute(o.Dir, o.File)
	}
	return o, err
}

// build merges files that have been read, and the layers above them.
func build(opts Options, sources []source, above []layer) (*Loaded, error) {
	l, err := assemble(opts, sources, above)
	if err != nil {
		return nil, err
	}
	return l, nil
}

// assemble is [build], but it returns faulty settings beside their error, if the files parse.
func assemble(opts Options, sources []source, above []layer) (*Loaded, error) {
	l := &Loaded{Config: defaults(), opts: opts, sources: sources, derived: map[string]Origin{}}
	if err := l.parseFiles(); err != nil {
		return nil, err
	}
	l.layers = slices.Concat(l.layers, above, opts.Flags.layers(opts.Dir))
	for _, layer := range l.layers {
		l.merge(layer)
	}
	l.addFlagLists()
	l.addMCPFile()
	l.resolveProviders()
	l.resolveRoutes()
	l.completePrices()
	l.validate()
	errs := []error{l.pinFlags(), l.opts.Flags.checkHosts()}
	l.refuseUnaskedLogins()
	for _, layer := range l.layers {
		errs = append(errs, layer.Err())
	}
	return l, errors.Join(errs...)
}

func (l *Loaded) parseFiles() error {
	var errs []error
	for _, from := range []Layer{FromUser, FromProject, FromFile} {
		s, ok := nearest(l.sources, from)
		if !ok || from == FromProject && s.path == l.opts.File {
			l.warnOfNearMiss(from)
			continue
		}
		file, err := l.parse(s)
		errs = append(errs, err)
		l.layers = append(l.layers, layer{from, file, filepath.Dir(s.path)})
	}
	return errors.Join(errs...)
}

// warnOfNearMiss keeps a file that ends in .yml from being ignored in silence.
func (l *Loaded) warnOfNearMiss(from Layer) {
	for _, s := range l.sources {
		if stem, ok := strings.CutSuffix(s.path, ".yaml"); ok && s.layer == from && stem+".yml" != l.opts.File {
			if _, err := os.Stat(stem + ".yml"); err == nil {
				l.warnf("%s.yml is not read; rename it to %s", checkout.Show(l.opts.Dir, stem), filepath.Base(s.path))
			}
		}
	}
}

func (l *Loaded) parse(s source) (*yamlfile.File, error) {
	if s.err != nil {
		return nil, s.err
	}
	file, err := yamlfile.Parse(checkout.Show(l.opts.Dir, s.path), []byte(s.data))
	if err != nil {
		return nil, err
	}
	if section := oversized(file.Root); section != nil {
		file.Errorf(section, "this section has more than the limit of %d keys", MaxEntries)
		return nil, file.Err()
	}
	return file, file.CheckVersion(Version)
}

// oversized returns a section under n that has too many keys, or nil.
func oversized(n *yamlfile.Node) *yamlfile.Node {
	if yamlfile.IsMap(n) && len(n.Content) > 2*MaxEntries {
		return n
	}
	for _, value := range yamlfile.Pairs(n) {
		if section := oversized(value); section != nil {
			return section
		}
	}
	return nil
}

// merge lays one layer over those below it.
func (l *Loaded) merge(top layer) {
	below := l.Config
	top.Decode(top.Root, &l.Config)
	if yamlfile.Lookup(top.Root, "logFile") != nil && l.LogFile != "" {
		l.LogFile = absolute(top.dir, l.LogFile)
	}
	if yamlfile.Lookup(top.Root, "sandbox", "allowWrite") != nil {
		for i, dir := range l.Sandbox.AllowWrite {
			l.Sandbox.AllowWrite[i] = absolute(top.dir, dir)
		}
	}
	if top.from != FromProject {
		top.Decode(yamlfile.Lookup(top.Root, "tools"), &l.own.tools)
		top.Decode(yamlfile.Lookup(top.Root, "skills"), &l.own.skills)
	} else if !l.opts.Trust {
		l.refuseUntrusted(top, below)
	}
}

// absolute resolves a path against dir, and a leading "~" against the home folder.
func absolute(dir, path string) string {
	if home, err := os.UserHomeDir(); err == nil && (path == "~" || strings.HasPrefix(path, "~/")) {
		return filepath.Join(home, path[1:])
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

func (l *Loaded) warnf(format string, args ...any) {
	l.Warnings = append(l.Warnings, fmt.Sprintf(format, args...))
}
