package git

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"dsr/internal/fsutil"
	"dsr/internal/git/gitdir"

	"golang.org/x/sync/errgroup"
)

// A scan brings an index in line with the files in its work tree. It is `git
// add --all` with three differences: it ignores assume-unchanged and
// skip-worktree on files that are there, it takes submodules and nested
// repositories as plain folders, and it never runs git inside one.
type scan struct {
	git
	anyHash string                 // one of the right length
	skip    func(name string) bool // new files to leave out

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
		if err := s.update(ctx, r); err != nil || !r.repeat {
			return err
		}
	}
}

func (s *scan) look(ctx context.Context) (*round, error) {
	r := &round{prober: newProber(s.dir)}
	var listing []string
	var group errgroup.Group
	group.Go(func() (err error) {
		r.paths, err = s.list(ctx, "", "diff-files", "-z", "--name-only", "--ignore-submodules")
		return err
	})
	group.Go(func() (err error) {
		listing, err = s.list(ctx, "", "ls-files", "-z", "-v", "--stage", "--others", "--exclude-standard")
		return err
	})
	if err := group.Wait(); err != nil {
		return nil, err
	}
	s.sparse = map[string]bool{}
	for _, record := range listing {
		if name, untracked := strings.CutPrefix(record, "? "); !untracked {
			s.lookAtTracked(ctx, r, record[0], record[2:])
		} else if dir, nested := strings.CutSuffix(name, "/"); nested {
			s.enter(ctx, r, dir)
		} else if !s.skip(name) {
			r.paths = append(r.paths, name)
		}
	}
	return r, nil
}

// lookAtTracked handles the entries that diff-files passes over.
func (s *scan) lookAtTracked(ctx context.Context, r *round, tag byte, entry string) {
	info, name, _ := strings.Cut(entry, "\t")
	gitlink := strings.HasPrefix(info, gitlinkMode)
	switch {
	case tag == 'H' && !gitlink:
	case (tag == 'S' || tag == 's') && r.kind(name) == absent:
		s.sparse[entry] = true
	case gitlink && r.kind(name) == folder && !hasFiles(filepath.Join(s.dir, name)):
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
	nested, ok := gitdir.At(filepath.Join(s.dir, dir))
	if index := filepath.Join(nested.GitDir, "index"); ok && fsutil.IsRegular(index) {
		// Without a readable index the next round still finds all that isn't ignored.
		tracked, _ := s.withIndex(index).list(ctx, "", "ls-files", "-z")
		for _, name := range tracked {
			if name = dir + "/" + name; filepath.IsLocal(name) && r.kind(name) == file && !s.skip(name) {
				r.paths = append(r.paths, name)
			}
		}
	}
}

func (s *scan) removal(name string) string {
	return "0 " + s.anyHash + "\t" + name
}

func (s *scan) update(ctx context.Context, r *round) error {
	var present []string
	for _, name := range r.paths {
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
