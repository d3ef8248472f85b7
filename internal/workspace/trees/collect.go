package trees

import (
	"context"
	"path"
	"slices"
	"strconv"
	"strings"

	"dsr/internal/deps"
	"dsr/internal/git"
	"dsr/internal/text"
	"dsr/internal/toolchain"
	"dsr/internal/workspace"
)

// Collect may also be called while agents work, as when one's conversation is compacted.
func (s *site) Collect(ctx context.Context) (workspace.Change, error) {
	s.collecting.Lock()
	defer s.collecting.Unlock()
	s.endChecks()
	s.dirty = true
	collected, err := s.tree.Collect(ctx, s.w.changes.Base.Resolve(s.step.From))
	if err != nil {
		return workspace.Change{}, err
	}
	s.collected = collected
	change, err := s.w.changes.Keep(ctx, s.step, collected.Work)
	if err != nil {
		return change, err
	}
	if err := s.keepIgnored(ctx); err != nil {
		return change, err
	}
	s.kept, s.dirty = change.Work, false
	return change, s.chooseTree(ctx, &change)
}

// chooseTree decides where a change is checked. The agent's own tree will do only
// if it holds nothing that a new one would lack.
func (s *site) chooseTree(ctx context.Context, change *workspace.Change) (err error) {
	if s.task.Setup == "" && (s.task.Verify != "" || slices.ContainsFunc(change.Files, deps.IsManifest)) {
		change.Outdated, err = s.w.Outdated(ctx, s.collected.Work)
	}
	if s.task.Verify == "" {
		s.inOwnTree = false
		return err
	}
	// The agent may have installed what such a change needs. A new tree would surely lack it.
	s.inOwnTree, change.Exact = len(change.Outdated) > 0, len(change.Outdated) == 0
	if err == nil && !s.inOwnTree && s.collected.Exact {
		s.inOwnTree, err = s.tree.HasSetupFor(ctx, s.collected.Work)
	}
	return err
}

// Bounds on the ignored files that commands made and that are kept.
const (
	mostIgnoredFiles = 1000
	largestIgnored   = 1 << 20
)

// keepIgnored saves the files that git ignores and that may be work: all that the
// file tools wrote, and the text that commands did outside the usual folders of
// builds and caches. They can't be merged, and would be lost with the tree.
func (s *site) keepIgnored(ctx context.Context) error {
	var names []string
	for _, name := range s.collected.Ignored {
		byCommand := len(names) < mostIgnoredFiles && !s.isByProduct(name)
		if s.written.Has(name) || byCommand && s.tree.IsText(name, largestIgnored) {
			names = append(names, name)
		}
	}
	all, err := s.tree.With(ctx, s.collected.All, names)
	if err != nil || all == s.collected.All {
		return err
	}
	ref := git.Ref(s.w.changes.Run, "ignored", s.task.ID, strconv.Itoa(s.step.Round))
	if err := s.w.changes.Keeper.Keep(ctx, ref, all); err != nil {
		return err
	}
	if slices.Equal(names, s.toldIgnored) {
		return nil
	}
	s.toldIgnored = names
	where := "only the transcript has it" // a keeper may leave refs to another machine
	refs, _ := s.w.repo.Refs(ctx, ref)
	if len(refs) > 0 {
		where = "it is kept at " + ref
	}
	s.w.commands.Journal.Warn(s.task.ID, "git ignores %s, so it is not merged; %s", text.List(names), where)
	return nil
}

// isByProduct reports whether an ignored file is one that builds and tests make. A
// folder such as "lib" or "build" counts only at the top of a project or a package,
// since deeper down the same rule often hides source by mistake.
func (s *site) isByProduct(name string) bool {
	found := toolchain.ByProduct(name)
	if found != "" && !deps.IsBuildOutput(found) {
		return true
	}
	manifests := strings.Fields(`package.json pyproject.toml go.mod Cargo.toml pom.xml build.gradle build.gradle.kts`)
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		isBeside := func(manifest string) bool { return s.tree.Has(path.Join(dir, "..", manifest)) }
		if deps.IsBuildOutput(dir) && (path.Dir(dir) == "." || slices.ContainsFunc(manifests, isBeside)) {
			return true
		}
	}
	return false
}
