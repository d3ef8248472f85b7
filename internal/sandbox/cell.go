package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"dsr/internal/fsutil"
)

// An Area says where a cell works.
type Area struct {
	Dir      string // the working folder
	Root     string // the writable workspace; Dir is at or below it
	ReadOnly bool
	Readable []string // readable even inside a hidden folder, as skills are
	Env      []string // NAME=value, for every command

	// Tree is set if the workspace is a copy of the user's checkout, and not the checkout itself.
	Tree *Tree
	// KeepCache is an empty folder that keeps what a setup puts in ~/.cache, and Caches are
	// those of earlier setups, the latest first. For a host without mounts, see [setupCache].
	KeepCache string
	Caches    []string
	// OwnCache, if set, takes the place of ~/.cache, the sandbox's build caches and the stores that take builds.
	OwnCache string
}

// A Cell runs commands and reaches files within an [Area]. Its commands share a
// temp folder, a loopback and their background processes. It is safe for
// concurrent use.
type Cell struct {
	*place
	readOnly bool
	borrowed bool // made by ReadOnly, so closing it leaves the place open
}

// A place is the state that a cell shares with its read-only views.
type place struct {
	sandbox   *Sandbox
	area      Area
	dir, root string
	env       []string
	disk      disk
	layout    func() *layout
	lingering atomic.Int64           // commands that left a process behind
	temp      atomic.Pointer[string] // nil until the first command
	view      atomic.Pointer[string] // the root of the files as commands see them, while they may run

	mu      sync.RWMutex // held for reading while a command starts
	closed  bool
	start   func() error // prepares jail and guard, once
	fetches atomic.Bool  // a command has asked for the network
	jail    *jail
	guard   *guard
}

// Open returns a cell. It costs next to nothing until it runs a command.
func (s *Sandbox) Open(area Area) (*Cell, error) {
	p := &place{sandbox: s, area: area, dir: realPath(cmp.Or(area.Dir, area.Root)), env: area.Env}
	p.root = p.dir
	if area.Root != "" && area.Root != area.Dir {
		p.root = realPath(area.Root)
	}
	if !within(p.dir, p.root) {
		return nil, fmt.Errorf("the working folder %s is outside the workspace %s", p.dir, p.root)
	}
	cell := &Cell{place: p, readOnly: area.ReadOnly}
	p.disk, p.layout = s.diskOf(area, p.root), sync.OnceValue(cell.newLayout)
	p.start = sync.OnceValue(cell.prepare)
	return cell, nil
}

// Dir returns the working folder, with symlinks resolved.
func (c *Cell) Dir() string { return c.dir }

// Lingers reports whether a command may have left a process running.
func (c *Cell) Lingers() bool { return c.lingering.Load() > 0 }

// ReadOnly returns a view of the cell that can't change the workspace.
func (c *Cell) ReadOnly() *Cell {
	return &Cell{place: c.place, readOnly: true, borrowed: true}
}

// Close ends the processes that the cell's commands left, and removes its temp
// folder. On a view from [Cell.ReadOnly] it does nothing.
func (c *Cell) Close() error {
	if c.borrowed {
		return nil
	}
	return c.close()
}

func (c *Cell) prepare() error {
	s := c.sandbox
	temp, err := s.admit(c.place)
	if err != nil {
		return err
	}
	c.temp.Store(&temp)
	if !s.opts.Off {
		s.shared().caches.create(s.opts.AllowNetwork || c.fetches.Load())
	}
	c.linkMavenStore()
	if layout := c.layout(); !s.opts.Off && layout.inPlace {
		c.guard = s.guardFor(c.root, layout.protected)
		if !c.readOnly {
			s.inspectAtClose(checkout{c.root, changedAt(temp), layout.rules})
		}
	}
	c.jail, err = s.host.newJail(c.place, c.rules(s.opts.AllowNetwork))
	if err != nil {
		return err
	}
	c.view.Store(new(c.jail.view()))
	return nil
}

// Warm does now the work that the cell's first command would wait for.
func (c *Cell) Warm() {
	_, _ = c.tempDir() // that command gets the same error
}

// tempDir returns $TMPDIR, which it makes if no command has run yet.
func (c *Cell) tempDir() (string, error) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if c.closed {
		return "", errClosed
	}
	if err := c.start(); err != nil {
		return "", err
	}
	return *c.temp.Load(), nil
}

func (p *place) close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	temp := p.temp.Load()
	if p.closed || temp == nil {
		p.closed = true
		return nil
	}
	p.closed = true
	defer p.sandbox.release(p)
	p.view.Store(nil)
	if p.jail != nil {
		p.jail.close()
	}
	undone, err := p.guard.undo()
	for _, u := range undone {
		err = errors.Join(err, errors.New(u.String()))
	}
	p.guard.leave(int(p.lingering.Swap(0)))
	p.sandbox.dropGuard(p.root, p.guard)
	return errors.Join(err, fsutil.RemoveAll(*temp))
}

// rules returns the cell's bounds. Only a command with the network may add to
// the user's own store of downloaded packages.
func (c *Cell) rules(network bool) rules {
	caches := c.caches()
	all := slices.Clone(c.layout().rules)
	if c.readOnly {
		all = all.readOnly()
	} else if network {
		all.add(write, caches.downloads...)
	}
	all.add(write, c.writableCache(network)...)
	all.add(write, caches.builds...)
	if temp := c.temp.Load(); temp != nil {
		all.add(write, *temp)
	}
	return all
}

// abs makes path absolute, from the working folder.
func (c *Cell) abs(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(c.dir, path)
}
