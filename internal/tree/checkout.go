package tree

import (
	"context"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"dsr/internal/deps"
	"dsr/internal/fsutil"
	"dsr/internal/git"
)

// A checkout sorts what the user's checkout holds and git ignores.
type checkout struct {
	included  []string // named by .worktreeinclude
	installed []string // packages
	tools     []string // named by a variable, as a toolchain is, or holding skills
	built     []string // what builds make
	others    []string // the rest at the top

	copied map[string]bool // all of the first three, which never become a task's work
}

func (p *Pool) loadTemplate(ctx context.Context) (*git.Template, error) {
	return p.template.get(func() (*git.Template, error) { return p.opts.Repo.Template(ctx) })
}

func (p *Pool) readCheckout(ctx context.Context) (*checkout, error) {
	return p.checkout.get(func() (*checkout, error) {
		template, err := p.loadTemplate(ctx)
		if err != nil {
			return nil, err
		}
		c := &checkout{copied: map[string]bool{}}
		c.included, err = template.Included(ctx)
		if err != nil {
			return nil, err
		}
		ignored, err := p.opts.Repo.Ignored(ctx)
		if err != nil {
			return nil, err
		}
		c.sort(ignored, p.opts.Repo.Root, p.namedPaths())
		if p.opts.Isolated {
			c.isolate()
		}
		for _, name := range slices.Concat(c.included, c.installed, c.tools) {
			c.copied[name] = true
		}
		return c, nil
	})
}

func (c *checkout) sort(ignored []string, root string, named []string) {
	project := os.DirFS(root)
	for _, name := range ignored {
		holds := func(path string) bool { return fsutil.Within(path, filepath.Join(root, name)) }
		switch {
		case under(c.installed, name) || under(c.tools, name):
		case deps.IsInstalled(project, name):
			c.installed = append(c.installed, name)
		case deps.IsBuildOutput(name): // a check must not run what was built from the checkout's code
			c.built = append(c.built, name)
		case slices.ContainsFunc(named, holds):
			c.tools = append(c.tools, name)
		case !strings.Contains(name, "/"):
			c.others = append(c.others, name)
		}
	}
}

// isolate leaves out all that may have been made from the checkout's code, even if .worktreeinclude names it.
func (c *checkout) isolate() {
	c.included = slices.DeleteFunc(c.included, func(name string) bool {
		for ; name != "."; name = path.Dir(name) {
			if slices.Contains(c.installed, name) || slices.Contains(c.built, name) {
				return true
			}
		}
		return false
	})
	c.installed, c.others = nil, nil
}

// under reports whether a name is the last of some sorted folders, or lies in it.
func under(dirs []string, name string) bool {
	return len(dirs) > 0 && fsutil.Within(name, dirs[len(dirs)-1])
}

// namedPaths returns the paths in the checkout that commands are told of.
func (p *Pool) namedPaths() []string {
	if p.opts.Sandbox == nil {
		return nil
	}
	paths := slices.Clone(p.opts.Readable)
	for _, variable := range p.opts.Sandbox.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		if name != "_" && !strings.HasPrefix(name, "XDG_") {
			paths = append(paths, filepath.SplitList(value)...)
		}
	}
	var named []string
	for _, path := range paths {
		resolved, inside := p.inCheckout(path)
		if inside && !fsutil.Within(p.opts.Dir, resolved) {
			named = append(named, resolved)
		}
	}
	return named
}

// inCheckout resolves an absolute path that leads into the checkout.
func (p *Pool) inCheckout(path string) (resolved string, inside bool) {
	if !filepath.IsAbs(path) {
		return "", false
	}
	// A link in the checkout, as a virtual environment's python is, belongs to it.
	for _, path := range []string{filepath.Clean(path), fsutil.Resolve(path)} {
		if fsutil.Within(path, p.opts.Repo.Root) {
			return path, true
		}
	}
	return "", false
}

// holds reports whether a file of a tree is one that the checkout gave it, or lies in such a folder.
func (c *checkout) holds(name string) bool {
	for ; name != "."; name = path.Dir(name) {
		if c.copied[name] {
			return true
		}
	}
	return false
}

func (p *Pool) bareLayer(ctx context.Context, base string) (*layer, error) {
	return p.bare.get(func() (*layer, error) { return p.copyFromCheckout(ctx, base, false) })
}

func (p *Pool) installedLayer(ctx context.Context, base string) (*layer, error) {
	return p.installed.get(func() (*layer, error) { return p.copyFromCheckout(ctx, base, true) })
}

// copyFromCheckout freezes the ignored files that trees get, so that the user can go on working.
func (p *Pool) copyFromCheckout(ctx context.Context, base string, installed bool) (*layer, error) {
	store, err := p.chooseStorage()
	if err != nil {
		return nil, err
	}
	l, err := p.newLayer()
	if err != nil {
		return nil, err
	}
	var group errgroup.Group
	group.Go(func() error { return store.prepare(ctx, p, l, base) })
	group.Go(func() error {
		c, err := p.readCheckout(ctx)
		if err != nil {
			return err
		}
		names := c.included
		if installed {
			names = slices.Concat(names, c.installed)
		}
		if p.mounts() { // other trees use them where they are
			names = slices.Concat(names, c.tools)
		}
		return p.copyInto(ctx, l, c, names)
	})
	return l, group.Wait()
}

func (p *Pool) copyInto(ctx context.Context, l *layer, c *checkout, names []string) error {
	root := p.opts.Repo.Root
	skip := func(name string) bool {
		file := filepath.Join(root, name)
		// A file that the user can't read is left out, as it is from a snapshot.
		shut := unix.Access(file, unix.R_OK) == unix.EACCES
		return shut || deps.IsBuildCache(name) || p.opts.Sandbox != nil && p.opts.Sandbox.Hides(file)
	}
	l.manifest = manifest{}
	for _, name := range names {
		if err := l.manifest.addAll(ctx, root, name, skip); err != nil {
			return err
		}
	}
	// Most of the bytes of an install are in a few programs and libraries, which
	// installers replace and nobody edits. No tree writes to a layer.
	isLargePackageFile := func(e *entry) bool {
		holds := func(dir string) bool { return fsutil.Within(e.name, dir) }
		return e.size >= 4<<20 && slices.ContainsFunc(c.installed, holds)
	}
	err := copier{from: root, to: l.files(), live: true, mayLink: isLargePackageFile}.copy(ctx, l.manifest.sorted())
	if err != nil {
		return err
	}
	maps.DeleteFunc(l.manifest, func(name string, _ *entry) bool { return !fsutil.Exists(filepath.Join(l.files(), name)) })
	if !p.mounts() {
		l.markOrigin(root, deps.MayNameProject)
	}
	return nil
}

func (p *Pool) newLayer() (*layer, error) {
	dir, err := p.newFolder(layerPrefix)
	if err != nil {
		return nil, err
	}
	l := &layer{dir: dir}
	return l, os.Mkdir(l.files(), 0o777)
}
