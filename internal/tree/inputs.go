package tree

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"dsr/internal/deps"
	"dsr/internal/git/ignore"
)

// inputs are the files of one commit that a setup depends on.
type inputs struct {
	// key is equal for two commits if one run of the setup serves both.
	key string
	// covers reports whether a file is an input, or would be one. It is nil if any may be.
	covers func(file string) bool
}

// ItemVariable holds the item of a task, for its setup and its check.
const ItemVariable = "DSR_ITEM"

// A plan says how a tree gets its setup.
type plan struct {
	inputs
	// commit is what to run it on, if no other tree has.
	commit  string
	touched bool
	// keep says that later tasks will want the result too.
	keep bool
}

// planSetup runs a setup on the untouched base wherever that serves as well.
func (p *Pool) planSetup(ctx context.Context, spec Spec) (plan, error) {
	base, err := p.inputsAt(ctx, spec.Setup, spec.Base)
	if err != nil {
		return plan{}, err
	}
	changed, err := p.opts.Repo.Changed(ctx, spec.Base, spec.Work)
	if err != nil {
		return plan{}, err
	}
	if len(changed) == 0 || base.covers != nil && !slices.ContainsFunc(changed, base.covers) {
		// Isolated trees have many bases, and a layer for each would fill the disk.
		return plan{inputs: base, commit: spec.Base, keep: !p.opts.Isolated}, nil
	}
	own, err := p.inputsAt(ctx, spec.Setup, spec.Work)
	return plan{inputs: own, commit: spec.Work, touched: true}, err
}

// ChangesSetup reports whether a setup may make something else once some files of a commit change.
func (p *Pool) ChangesSetup(ctx context.Context, setup Setup, commit string, files []string) (bool, error) {
	found, err := p.inputsAt(ctx, setup, commit)
	return found.covers == nil || slices.ContainsFunc(files, found.covers), err
}

func (p *Pool) inputsAt(ctx context.Context, setup Setup, commit string) (inputs, error) {
	files, err := p.opts.Repo.TreeOf(ctx, commit)
	if err != nil {
		return inputs{}, err
	}
	name := fmt.Sprintf("%q %q %s", setup.Script, setup.Inputs, files)
	slot, _ := p.setups.analyses.LoadOrStore(name, new(lazy[analysis]))
	found, err := slot.(*lazy[analysis]).get(func() (analysis, error) { return p.analyse(ctx, setup, commit) })
	if err != nil {
		return inputs{}, err
	}
	if found.covers == nil {
		found.key = name
	}
	if found.covers == nil || found.readsItem {
		found.key += " " + setup.Item
	}
	return found.inputs, nil
}

// An analysis is the inputs of a setup, whatever its item.
type analysis struct {
	inputs
	readsItem bool
}

func (p *Pool) analyse(ctx context.Context, setup Setup, commit string) (analysis, error) {
	repo := p.opts.Repo
	listing, err := repo.List(ctx, commit)
	if err != nil {
		return analysis{}, err
	}
	paths := slices.Sorted(maps.Keys(listing))
	read := func(names ...string) (map[string]string, error) { return repo.Read(ctx, listing, names...) }
	patterns, dir := setup.Inputs, repo.Prefix
	if len(patterns) == 0 {
		var known bool
		patterns, known = deps.Inputs(setup.Script, deps.Project{Paths: paths, Read: read})
		if !known {
			return analysis{}, ctx.Err()
		}
		dir = ""
	}
	var found analysis
	found.covers = func(file string) bool { return ignore.Covers(patterns, dir, file) }
	paths = slices.DeleteFunc(paths, func(file string) bool { return !found.covers(file) })
	if len(paths) == 0 && len(setup.Inputs) > 0 { // A mistyped name must not leave a setup stale.
		return analysis{}, nil
	}
	sum := sha256.New()
	fmt.Fprintf(sum, "%q %q", setup.Script, patterns)
	for _, file := range paths {
		fmt.Fprintf(sum, "%q %s", file, listing[file])
	}
	found.key = fmt.Sprintf("%x", sum.Sum(nil))
	if len(setup.Inputs) == 0 {
		return found, nil
	}
	// A script that the setup runs is among its inputs.
	contents, err := read(paths...)
	found.readsItem = strings.Contains(setup.Script, ItemVariable)
	for _, content := range contents {
		found.readsItem = found.readsItem || strings.Contains(content, ItemVariable)
	}
	return found, err
}
