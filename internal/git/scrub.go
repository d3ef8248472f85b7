package git

import (
	"context"
	"slices"
)

// A Scrub says what to take out of snapshots, and out of the commits that build on them.
type Scrub struct {
	// Committed holds real commits. They and their history stay as they are.
	Committed []string
	// Keep reports whether a file that no real commit holds may stay.
	Keep func(path string) bool
	// InPlace says that the snapshots are of work in place, and so may have bypassed a filter.
	InPlace bool
	// Mask returns a file's content without secrets.
	Mask func(content string) string
}

// Scrubbed is the result of [Repo.Scrub].
type Scrubbed struct {
	// Copies holds the copy of each commit that had to change.
	Copies map[string]string
	// Masked names the files that held a secret.
	Masked []string
}

// Scrub copies commits without the untracked files and the secrets that must not leave this machine.
func (r *Repo) Scrub(ctx context.Context, commits []string, scrub Scrub) (Scrubbed, error) {
	if len(commits) == 0 {
		return Scrubbed{}, nil
	}
	p, err := r.pinned(ctx)
	if err != nil {
		return Scrubbed{}, err
	}
	log, err := readLog(ctx, p.withoutIndex(), revisions(commits, scrub.Committed))
	if err != nil {
		return Scrubbed{}, err
	}
	private := privatePaths(log, scrub.Keep)
	if scrub.InPlace {
		if err := withholdUnfiltered(ctx, p, log, scrub.Keep, private); err != nil {
			return Scrubbed{}, err
		}
	}
	cleaned := make([][]change, len(log))
	for i, entry := range log {
		cleaned[i] = slices.DeleteFunc(slices.Clone(entry.changes), func(c change) bool { return private[c.path] })
	}
	masked, err := r.maskChanges(ctx, p, cleaned, scrub.Mask)
	if err != nil {
		return Scrubbed{}, err
	}
	copies, err := rewrite(ctx, p, log, cleaned)
	return Scrubbed{Copies: copies, Masked: masked}, err
}

// withholdUnfiltered makes private the files whose filter was bypassed. It fails if one of them must be kept.
func withholdUnfiltered(
	ctx context.Context, p *pin, log []Entry, keep func(string) bool, private map[string]bool,
) error {
	var paths []string
	for _, entry := range log {
		for _, c := range entry.changes {
			paths = append(paths, c.path)
		}
	}
	slices.Sort(paths)
	files, err := p.unfiltered(ctx, slices.Compact(paths))
	if err != nil {
		return err
	}
	for _, file := range files {
		private[file] = true
	}
	return unfilteredError(slices.DeleteFunc(files, func(file string) bool { return !keep(file) }))
}

// privatePaths returns the paths that the commits add and keep refuses. Among them are
// the submodules that would be left with no file, which stay links.
func privatePaths(log []Entry, keep func(string) bool) map[string]bool {
	private, keptFolders := map[string]bool{}, map[string]bool{}
	var submodules []string
	for _, entry := range log {
		for _, c := range entry.changes {
			switch {
			case keep(c.path):
				for dir := range parents(c.path) {
					keptFolders[dir] = true
				}
			case c.from.mode == absentMode:
				private[c.path] = true
			case c.from.mode == gitlinkMode:
				submodules = append(submodules, c.path)
			}
		}
	}
	for _, submodule := range submodules {
		private[submodule] = !keptFolders[submodule]
	}
	return private
}

// maskChanges points each change that brings a secret into a file at a masked copy, and
// returns their paths. A file that held a secret in a real commit is left as it is.
func (r *Repo) maskChanges(ctx context.Context, p *pin, all [][]change, mask func(string) string) ([]string, error) {
	written := map[string]bool{}
	var hashes []string
	for _, c := range slices.Concat(all...) {
		written[c.path+c.to.hash] = true
		for _, side := range []entry{c.from, c.to} {
			if side.isFile() {
				hashes = append(hashes, side.hash)
			}
		}
	}
	masked := map[string]string{}
	err := r.ReadBlobs(ctx, hashes, func(hash, content string) {
		if clean := mask(content); clean != content {
			masked[hash] = clean
		}
	})
	if err != nil {
		return nil, err
	}
	public := map[string]bool{}
	var files []string
	for _, changes := range all {
		for i, c := range changes {
			_, heldSecret := masked[c.from.hash]
			public[c.path] = public[c.path] || heldSecret && !written[c.path+c.from.hash]
			clean, holdsSecret := masked[c.to.hash]
			if !holdsSecret || public[c.path] {
				continue
			}
			files = append(files, c.path)
			changes[i].to.hash, err = p.line(ctx, clean, "hash-object", "-w", "--no-filters", "--stdin")
			if err != nil {
				return nil, err
			}
		}
	}
	slices.Sort(files)
	return slices.Compact(files), nil
}

// rewrite gives each commit of a log other changes, and returns the copies that this takes.
func rewrite(ctx context.Context, p *pin, log []Entry, changes [][]change) (map[string]string, error) {
	var script importScript
	var originals, marks []string
	copies := map[string]string{}
	for i, entry := range log {
		parent, parentChanged := copies[entry.Parent]
		if !parentChanged && slices.Equal(changes[i], entry.changes) {
			continue
		}
		if !parentChanged {
			parent = entry.Parent
		}
		entry.stamp.merged = nil // these would bring along what they hold
		mark := script.commit(parent, entry.stamp, changes[i])
		copies[entry.Commit] = mark
		originals, marks = append(originals, entry.Commit), append(marks, mark)
	}
	if len(marks) == 0 {
		return nil, nil
	}
	hashes, err := script.run(ctx, p, marks...)
	if err != nil {
		return nil, err
	}
	for i, hash := range hashes {
		copies[originals[i]] = hash
	}
	return copies, nil
}
