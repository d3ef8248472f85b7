package tree

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"dsr/internal/fsutil"
	"dsr/internal/sandbox"
)

// A Setup installs a tree's dependencies.
type Setup struct {
	Script string
	// Inputs are patterns for all the files that the script depends on. Without
	// them the pool knows those of the usual installers.
	Inputs []string
	Item   string
	// Private runs it in this tree, whether or not another has run it.
	Private bool
	// Run runs the script in a cell of a tree. Touched says that an agent may have
	// written some of the tree's files. Several callers of Open may get its error.
	Run func(ctx context.Context, t *Tree, cell *sandbox.Cell, touched bool) error
}

func (p *Pool) openWithSetup(ctx context.Context, spec Spec) (t *Tree, err error) {
	work := spec.Work
	spec.Work = cmp.Or(spec.SetupOn, work)
	if spec.Setup.Private {
		t, err = p.install(ctx, nil, spec, spec.Work != spec.Base)
	} else {
		t, err = p.shareSetup(ctx, spec)
	}
	if err == nil && work != spec.Work {
		t, err = t.orDiscard(t.advance(ctx, work))
	}
	if err != nil {
		return nil, err
	}
	return t.handOut(ctx)
}

// advance puts another commit's files in a tree that has not been handed out.
func (t *Tree) advance(ctx context.Context, commit string) error {
	if err := t.files.Switch(ctx, t.Start, commit); err != nil {
		return err
	}
	t.Start, t.spec.Work = commit, commit
	return t.settle(ctx)
}

// shareSetup returns a tree with the result of a setup, which it runs only if no other tree has.
func (p *Pool) shareSetup(ctx context.Context, spec Spec) (*Tree, error) {
	plan, err := p.planSetup(ctx, spec)
	if err != nil {
		return nil, err
	}
	s, leads, err := p.setups.join(ctx, plan)
	if err != nil {
		return nil, err
	}
	var t *Tree
	if leads {
		t, err = p.lead(ctx, spec, plan, s)
	}
	if err == nil {
		t, err = p.follow(ctx, t, spec, plan, s.layer)
	}
	if err != nil {
		p.setups.leave(s)
		return nil, err
	}
	t.share, t.setupKey = s, plan.key
	return t, nil
}

// lead runs a setup for all who wait for it, and returns the tree that it ran in.
func (p *Pool) lead(ctx context.Context, spec Spec, plan plan, s *share) (t *Tree, err error) {
	var frozen *layer
	defer func() { p.setups.publish(ctx, s, frozen, err) }()
	if plan.commit != spec.Work {
		spec.From, spec.Work = plan.commit, plan.commit
	}
	t, err = p.install(ctx, nil, spec, plan.touched)
	if err != nil || t.setupCell != nil {
		return t, err
	}
	// Another tree will seldom have the very same files.
	if !t.storage.isCheap() && plan.touched && plan.covers == nil && !p.setups.isAwaited(s) {
		return t, nil
	}
	frozen, err = t.freeze(ctx)
	if err != nil {
		t.discard()
		return nil, err
	}
	return t, nil
}

// follow returns a tree with a spec's files and its setup: from a layer, if there
// is one that fits. It uses t if that is not nil.
func (p *Pool) follow(ctx context.Context, t *Tree, spec Spec, plan plan, l *layer) (*Tree, error) {
	if t != nil && l == nil && plan.commit == spec.Work {
		return t, nil
	}
	fits, resettle, err := p.fit(ctx, l, spec.Work)
	if err != nil && t != nil {
		t.discard()
	}
	if err != nil {
		return nil, err
	}
	if !fits {
		return p.install(ctx, t, spec, plan.touched || plan.commit != spec.Work)
	}
	t, err = p.fill(ctx, t, spec, l)
	if err != nil {
		return nil, err
	}
	if resettle {
		return t.orDiscard(t.settle(ctx))
	}
	return t, nil
}

// fit reports whether a layer can lie on a commit other than its own, and whether
// git may then see files of the layer's.
func (p *Pool) fit(ctx context.Context, l *layer, commit string) (fits, visible bool, err error) {
	if l == nil {
		return false, false, nil
	}
	changed, err := p.opts.Repo.Changed(ctx, l.commit, commit)
	if err != nil {
		return false, false, err
	}
	for _, name := range changed {
		_, madeBySetup := slices.BinarySearch(l.changed, name)
		if madeBySetup {
			return false, false, nil
		}
	}
	return true, len(l.changed) > 0 || slices.ContainsFunc(changed, steersGit), nil
}

// install fills a tree and runs a spec's setup in it. It uses t if that is not nil.
func (p *Pool) install(ctx context.Context, t *Tree, spec Spec, touched bool) (*Tree, error) {
	bare, err := p.bareLayer(ctx, spec.Base)
	if err != nil {
		return nil, err
	}
	t, err = p.fill(ctx, t, spec, bare)
	if err != nil {
		return nil, err
	}
	err = t.runSetup(ctx, touched)
	if err == nil {
		err = t.settle(ctx)
	}
	return t.orDiscard(err)
}

func (t *Tree) orDiscard(err error) (*Tree, error) {
	if err != nil {
		t.discard()
		return nil, err
	}
	return t, nil
}

// runSetup keeps the cell if the setup left something in it that a check may need, such as a server.
func (t *Tree) runSetup(ctx context.Context, touched bool) error {
	t.closeSetupCell()
	t.ranSetup = true
	area := t.Area()
	area.KeepCache, area.Tree.ShowsCheckout = t.inSlot(cacheFolder), !t.pool.opts.Isolated
	area.Caches = slices.DeleteFunc(area.Caches, func(dir string) bool { return dir == area.KeepCache })
	if err := os.MkdirAll(area.KeepCache, 0o700); err != nil {
		return err
	}
	if t.overlay != nil && strings.Contains(t.spec.Setup.Script, "uv ") {
		t.touchPythonProjects(ctx)
	}
	cell, err := t.pool.opts.Sandbox.Open(area)
	if err != nil {
		return err
	}
	t.setupCell = cell
	err = t.spec.Setup.Run(ctx, t, cell, touched)
	if err != nil || !cell.HoldsAnything() {
		t.closeSetupCell()
	}
	return err
}

// touchPythonProjects keeps uv from installing what it built of another tree's code. It
// knows a project by its path and the time of its manifest, which all overlays share.
func (t *Tree) touchPythonProjects(ctx context.Context) {
	root, err := os.OpenRoot(t.root())
	if err != nil {
		return // the setup can't start either
	}
	defer root.Close()
	names, _ := t.files.Tracked(ctx)
	for _, name := range names {
		base := path.Base(name)
		if base == "pyproject.toml" || base == "setup.py" {
			_ = root.Chtimes(name, time.Time{}, time.Now())
		}
	}
}

// StopSetup ends what the setup left running, so that another tree's can have its
// ports. [Tree.Continue] runs it again.
func (t *Tree) StopSetup() {
	if t.setupCell != nil {
		t.closeSetupCell()
		t.setupKey = ""
	}
}

func (t *Tree) closeSetupCell() {
	if t.setupCell != nil {
		_ = t.setupCell.Close() // a tree has nothing protected, so only a temp folder can stay
		t.setupCell = nil
	}
}

func (t *Tree) freeze(ctx context.Context) (*layer, error) {
	l, err := t.pool.newLayer()
	if err != nil {
		return nil, err
	}
	l.commit = t.Start
	l.changed, err = t.pool.opts.Repo.Changed(ctx, t.Start, t.Settled)
	if err == nil {
		err = errors.Join(t.storage.freeze(ctx, t, l), os.Rename(t.inSlot(cacheFolder), l.cache()), t.freezeOwnCache(l))
	}
	if err != nil {
		fsutil.Discard(l.dir)
		return nil, err
	}
	return l, nil
}

// HasSetupFor reports whether the tree's dependencies are those that its setup would give a commit.
func (t *Tree) HasSetupFor(ctx context.Context, commit string) (bool, error) {
	if t.spec.Setup.Script == "" {
		return true, nil
	}
	spec := t.spec
	spec.Work = commit
	plan, err := t.pool.planSetup(ctx, spec)
	return plan.key == t.setupKey, err
}

// Continue readies a tree for more work on a commit that it holds: what else is in
// it counts as no one's work from now on. If the commit changed the setup's inputs,
// the setup runs again first. Its failure is left for the next check to report.
func (t *Tree) Continue(ctx context.Context, work string) error {
	current, err := t.HasSetupFor(ctx, work)
	if err != nil {
		return err
	}
	if !current {
		// On top of the last one, it may leave packages that a new tree would lack.
		t.setupKey = ""
		_ = t.runSetup(ctx, true)
	}
	t.Start = work
	return t.settle(ctx)
}
