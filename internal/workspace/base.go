package workspace

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"dsr/internal/git"
	"dsr/internal/journal"
	"dsr/orchestrator"
)

// Checkout is the user's files as a run found them.
type Checkout struct {
	// Head is the commit that was checked out, and Snapshot that with the uncommitted work.
	Head, Snapshot string
	// Tree is the hash of the snapshot's files.
	Tree string
	// Dir is the run's folder within the repository.
	Dir string
}

// Base holds the [Checkout] that a run starts from. It is a fold over the run's events.
type Base struct {
	run     string
	repo    *git.Repo
	journal *journal.Writer

	taking sync.Mutex
	taken  atomic.Pointer[Checkout]
}

// NewBase returns the base of a run, not yet taken.
func NewBase(run string, repo *git.Repo, journal *journal.Writer) *Base {
	return &Base{run: run, repo: repo, journal: journal}
}

// Apply takes in an event of the run.
func (b *Base) Apply(e orchestrator.Event) {
	if e.Kind == orchestrator.KindBase {
		b.taken.Store(&Checkout{Head: e.Commit, Snapshot: e.Snapshot, Tree: e.Tree, Dir: e.Dir})
	}
}

// Forget has the next [Base.Take] look at the files again.
func (b *Base) Forget() { b.taken.Store(nil) }

// Taken reports whether the base is known.
func (b *Base) Taken() bool { return b.taken.Load() != nil }

// Checkout returns the base, which is zero until it is taken.
func (b *Base) Checkout() Checkout { return *cmp.Or(b.taken.Load(), &Checkout{}) }

// Resolve returns a commit as steps name it: the empty one is the base's snapshot.
func (b *Base) Resolve(commit string) string { return cmp.Or(commit, b.Checkout().Snapshot) }

// Take records the checkout as it stands, unless that is done.
func (b *Base) Take(ctx context.Context) error {
	b.taking.Lock()
	defer b.taking.Unlock()
	if b.Taken() {
		return nil
	}
	snapshot, head, err := b.repo.SnapshotAndHead(ctx)
	if err != nil {
		return err
	}
	base := orchestrator.Event{Kind: orchestrator.KindBase, Dir: b.repo.Prefix, Commit: head, Snapshot: snapshot}
	var rest errgroup.Group
	rest.Go(func() (err error) {
		base.Tree, err = b.repo.TreeOf(ctx, snapshot)
		return err
	})
	rest.Go(func() error { return b.repo.Keep(ctx, git.Ref(b.run, "base", snapshot), snapshot) })
	if err := rest.Wait(); err != nil {
		return err
	}
	b.journal.Record(base)
	return nil
}
