package git

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"dsr/internal/fsutil"
	"dsr/internal/git/gitdir"
)

// A scan brings an index in line with the files in its work tree. It is `git
// add --all` with three differences: it ignores assume-unchanged and
// skip-worktree on files that are there, it takes submodules and nested
// repositories as plain folders, and it never runs git inside one.
type scan struct {
	git
	anyHash string                 // one of the right length
	skip    func(name string) bool // new files to leave out
	only    []string               // the paths to look at; nil for all
	held    map[string]bool        // if set, gets the files that the index ends with, among those looked at

	changed bool            // whether the index was written
	sparse  map[string]bool // the entries that a sparse checkout leaves out, as ls-files --stage gives them
	entered map[string]bool
}

// A round is what one look at the files found to do.
type round struct {
	prober
	paths  []string // to take as they are now
	reset  []string // --index-info records
	repeat bool     // the round brings more files into view
}

const gitlinkMode = "160000"

// placeholder is an entry that makes git look inside a nested repository, as it
// does in any folder with a tracked file. The next round finds it deleted.
const placeholder = ".dsr-placeholder"

func (s *scan) run(ctx context.Context) error {
	s.entered = map[string]bool{}
	for {
		r, err := s.look(ctx)
		if err != nil {
			return err
		}
		err = s.update(ctx, r)
		if err != nil || !r.repeat {
			return err
		}
	}
}

func (s *scan) look(ctx context.Context) (*round, error) {
	r := &round{prober: newProber(s.folder())}
	var listing []string
	var group errgroup.Group
	group.Go(func() (err error) {
		r.paths, err = s.listInScope(ctx, "diff-files", "-z", "--name-only", "--ignore-submodules")
		return err
	})
	group.Go(func() (err error) {
		listing, err = s.listInScope(ctx, "ls-files", "-z", "-v", "--stage", "--others", "--exclude-standard")
		return err
	})
	if err := group.Wait(); err != nil {
		return nil, err
	}
	s.sparse = map[string]bool{}
	for _, record := range listing {
		name, untracked := strings.CutPrefix(record, "? ")
		dir, nested := strings.CutSuffix(name, "/")
		switch {
		case !untracked:
			s.lookAtTracked(ctx, r, record[0], record[2:])
		case nested:
			s.enter(ctx, r, dir)
		case !s.skip(name):
			r.paths = append(r.paths, name)
		}
	}
	return r, nil
}

func (s *scan) listInScope(ctx context.Context, args ...string) ([]string, error) {
	if s.only != nil && len(s.only) == 0 {
		return nil, nil
	}
	args = append(args, "--")
	for _, name := range s.only {
		args = append(args, ":(literal)"+name)
	}
	return s.list(ctx, "", args...)
}

func (s *scan) hold(name string, held bool) {
	if s.held != nil {
		s.held[name] = held
	}
}

// lookAtTracked handles the entries that diff-files passes over.
func (s *scan) lookAtTracked(ctx context.Context, r *round, tag byte, entry string) {
	info, name, _ := strings.Cut(entry, "\t")
	gitlink := strings.HasPrefix(info, gitlinkMode)
	s.hold(name, true)
	switch {
	case tag == 'H' && !gitlink:
	case (tag == 'S' || tag == 's') && r.kind(name) == absent:
		s.sparse[entry] = true
	case gitlink && r.kind(name) == folder && !hasFiles(filepath.Join(s.folder(), name)):
		if !strings.HasSuffix(info, " 0") { // in conflict: any side will do
			r.reset = append(r.reset, info[:len(info)-1]+"0\t"+name)
		}
	case gitlink && r.kind(name) == folder:
		r.reset = append(r.reset, s.removal(name))
		s.enter(ctx, r, name)
	default:
		// Entering it anew clears its flags and its conflict.
		r.reset = append(r.reset, info[:len(info)-1]+"0\t"+name)
		r.paths = append(r.paths, name)
	}
}

// enter takes in a nested repository: the files that it tracks now, whatever the
// outer one ignores, and the rest in the next round.
func (s *scan) enter(ctx context.Context, r *round, dir string) {
	if s.entered[dir] {
		return
	}
	s.entered[dir], r.repeat = true, true
	r.reset = append(r.reset, "100644 "+s.anyHash+"\t"+dir+"/"+placeholder)
	index, ok := s.nestedIndex(dir)
	if !ok {
		return
	}
	// Without a readable index the next round still finds all that isn't ignored.
	tracked, _ := s.withIndex(index).list(ctx, "", "ls-files", "-z")
	for _, name := range tracked {
		name = dir + "/" + name
		if filepath.IsLocal(name) && r.kind(name) == file && !s.skip(name) {
			r.paths = append(r.paths, name)
		}
	}
}

// nestedIndex returns the index of a nested repository, by the name that it has for git.
func (s *scan) nestedIndex(dir string) (string, bool) {
	index := filepath.Join(gitdir.Layout(filepath.Join(s.folder(), dir)).GitDir, "index")
	for _, top := range []string{s.folder(), s.dir} {
		if rest, inside := strings.CutPrefix(index, top+"/"); inside {
			return filepath.Join(s.dir, rest), fsutil.IsRegular(filepath.Join(s.folder(), rest))
		}
	}
	return index, fsutil.IsRegular(index)
}

func (s *scan) removal(name string) string {
	return "0 " + s.anyHash + "\t" + name
}

func (s *scan) update(ctx context.Context, r *round) error {
	var present []string
	for _, name := range r.paths {
		s.hold(name, r.kind(name) == file)
		if r.kind(name) == file {
			present = append(present, name)
			continue
		}
		r.reset = append(r.reset, s.removal(name))
		// The entry may have hidden a repository of the same name.
		r.repeat = r.repeat || r.kind(name) == folder
	}
	s.changed = s.changed || len(present)+len(r.reset) > 0
	if err := s.feed(ctx, r.reset, "update-index", "-z", "--index-info"); err != nil {
		return err
	}
	slices.Sort(present) // git inserts in order fastest
	return s.feed(ctx, present, "update-index", "-z", "--add", "--remove", "--replace", "--stdin")
}

// hasFiles tells a submodule that is checked out from one that is not.
func hasFiles(dir string) bool {
	entries, _ := os.ReadDir(dir)
	return slices.ContainsFunc(entries, func(e os.DirEntry) bool { return e.Name() != ".git" })
}

func (p *pin) newScan(g git, skip func(name string) bool) *scan {
	length := 40
	if p.Config["extensions.objectformat"] == "sha256" {
		length = 64
	}
	return &scan{git: g, anyHash: strings.Repeat("1", length), skip: skip}
}
