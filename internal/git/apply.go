package git

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"dsr/internal/fsutil"
	"dsr/internal/text"
)

// An OverwriteError says that [Repo.Apply] changed nothing, as it would have
// overwritten files that were edited or made since.
type OverwriteError struct{ Files []string }

func (e *OverwriteError) Error() string {
	return "later edits would be overwritten in " + text.List(e.Files)
}

// Apply brings the change between two commits into the user's working files, and
// returns those that it wrote or deleted. It leaves HEAD, the index and the stash
// alone. Each file must be as in from, or already as in to; otherwise nothing
// changes and the error is an [*OverwriteError]. Naming paths limits it to them.
//
// To undo a change, apply it backwards.
func (r *Repo) Apply(ctx context.Context, from, to string, only ...string) ([]string, error) {
	p, err := r.pinned(ctx)
	if err != nil {
		return nil, err
	}
	changes, err := r.changes(ctx, from, to)
	if err != nil {
		return nil, err
	}
	r.checkout.mu.Lock()
	defer r.checkout.mu.Unlock()
	temp, err := p.temp()
	if err != nil {
		return nil, err
	}
	defer fsutil.Discard(temp)

	a := &application{pin: p, repo: r, temp: temp, from: from, to: to, disk: newProber(r.Root)}
	a.keep = []string{".", r.Prefix}
	changes, err = a.spareIgnored(ctx, changes)
	if err != nil {
		return nil, err
	}
	changes = among(changes, only)
	todo, err := a.plan(ctx, changes)
	if err != nil || len(todo) == 0 {
		return nil, err
	}
	for _, c := range changes {
		if c.to.mode == gitlinkMode {
			a.keep = append(a.keep, c.path)
		}
	}
	if err := a.write(todo); err != nil {
		return nil, err
	}
	return slices.Sorted(slices.Values(paths(todo))), nil
}

// among keeps the changes to the named paths, or all if none is named.
func among(changes []change, only []string) []change {
	only = slices.Sorted(slices.Values(only))
	return slices.DeleteFunc(changes, func(c change) bool {
		_, named := slices.BinarySearch(only, c.path)
		return len(only) > 0 && !named
	})
}

// An application is one call of [Repo.Apply].
type application struct {
	*pin
	repo     *Repo
	from, to string
	temp     string
	disk     prober
	keep     []string // folders that stay when empty: the user's working folder, and submodules
}

// The folders under temp.
const (
	fromFiles   = "from"   // as git would check them out
	toFiles     = "to"     // likewise
	ignoreFiles = "ignore" // the ignore rules of to
	backupFiles = "backup" // as the user has them
)

func (a *application) staged(area, name string) string {
	return filepath.Join(a.temp, area, name)
}

// stage checks out the files of a commit that choose picks from its index.
func (a *application) stage(ctx context.Context, area, commit string, choose func(git) ([]string, error)) (git, error) {
	g := a.in(a.staged(area, "")).withIndex(filepath.Join(a.temp, area+".index"))
	tree, err := a.repo.TreeOf(ctx, commit)
	if err != nil {
		return g, err
	}
	if err := os.Mkdir(g.dir, 0o700); err != nil {
		return g, err
	}
	if err := g.run(ctx, "", "read-tree", tree); err != nil {
		return g, err
	}
	names, err := choose(g)
	if err != nil {
		return g, err
	}
	return g, g.feed(ctx, names, "checkout-index", "-z", "--stdin")
}

// spareIgnored drops the deletion of untracked files that to ignores. If an agent
// took .env out of .gitignore the file looks new, but was there all along.
func (a *application) spareIgnored(ctx context.Context, changes []change) ([]change, error) {
	if !slices.ContainsFunc(changes, func(c change) bool { return path.Base(c.path) == ".gitignore" }) {
		return changes, nil
	}
	g, err := a.stage(ctx, ignoreFiles, a.to, func(g git) ([]string, error) {
		return g.list(ctx, "", "ls-files", "-z", ":(glob)**/.gitignore")
	})
	if err != nil {
		return nil, err
	}
	head, err := a.repo.Head(ctx)
	if err != nil {
		return nil, err
	}
	uncommitted, err := a.repo.changes(ctx, head, a.from)
	if err != nil {
		return nil, err
	}
	untracked := slices.DeleteFunc(uncommitted, func(c change) bool { return c.from.isFile() })
	ignored, err := ignoredAmong(ctx, g, paths(untracked))
	slices.Sort(ignored)
	return slices.DeleteFunc(changes, func(c change) bool {
		_, found := slices.BinarySearch(ignored, c.path)
		return found && !c.to.isFile()
	}), err
}

// plan returns the changes that are still to be made, with their files staged.
func (a *application) plan(ctx context.Context, changes []change) ([]change, error) {
	if len(changes) == 0 {
		return nil, nil
	}
	now, err := a.inspect(ctx, changes)
	if err != nil {
		return nil, err
	}
	var todo []change
	var blocked []string
	for _, c := range changes {
		switch {
		case a.holds(now[c.path], c.to, toFiles, c.path):
		case a.holds(now[c.path], c.from, fromFiles, c.path) && !a.hidesContent(c.path):
			todo = append(todo, c)
		default:
			blocked = append(blocked, c.path)
		}
	}
	blocked = append(blocked, a.inTheWay(todo)...)
	if len(blocked) > 0 {
		slices.Sort(blocked)
		return nil, &OverwriteError{Files: slices.Compact(blocked)}
	}
	return todo, nil
}

// inspect stages both sides of the changes, and returns what the user's files at
// those paths are to git.
func (a *application) inspect(ctx context.Context, changes []change) (map[string]entry, error) {
	var old, next, present, known []string
	for _, c := range changes {
		if c.to.isFile() {
			next = append(next, c.path)
		}
		if a.disk.kind(c.path) != file {
			continue
		}
		present = append(present, c.path)
		like := c.to
		if c.from.isFile() {
			old, like = append(old, c.path), c.from
		}
		// Git goes by the entry for line endings, and for modes that the disk can't hold.
		known = append(known, like.mode+" "+like.hash+"\t"+c.path)
	}
	if _, err := a.stage(ctx, fromFiles, a.from, func(git) ([]string, error) { return old, nil }); err != nil {
		return nil, err
	}
	if _, err := a.stage(ctx, toFiles, a.to, func(git) ([]string, error) { return next, nil }); err != nil {
		return nil, err
	}
	g := a.withIndex(filepath.Join(a.temp, "index"))
	if err := g.feed(ctx, known, "update-index", "-z", "--index-info"); err != nil {
		return nil, err
	}
	if err := g.feed(ctx, present, "update-index", "-z", "--add", "--info-only", "--stdin"); err != nil {
		return nil, err
	}
	records, err := g.list(ctx, "", "ls-files", "-z", "--stage")
	now := map[string]entry{}
	for _, record := range records {
		info, name, _ := strings.Cut(record, "\t")
		fields := strings.Fields(info)
		now[name] = entry{fields[0], fields[1]}
	}
	return now, err
}

// holds reports whether the user's file is want. Equal bytes count too, as a
// file committed before its attributes were set hashes to something else.
func (a *application) holds(now, want entry, area, name string) bool {
	if !want.isFile() {
		return a.disk.kind(name) != file
	}
	if now.mode != want.mode || now.hash == want.hash {
		return now == want
	}
	have, staged, ok := readPair(filepath.Join(a.dir, name), a.staged(area, name))
	return ok && have == staged
}

// hidesContent reports whether a file has more in it than git sees, such as the
// outputs that a filter strips from a notebook. No commit could bring them back.
func (a *application) hidesContent(name string) bool {
	have, staged, ok := readPair(filepath.Join(a.dir, name), a.staged(fromFiles, name))
	return ok && withLF(have) != withLF(staged) && !strings.HasPrefix(have, lfsPointerStart)
}

const lfsPointerStart = "version https://git-lfs.github.com/spec/"

// inTheWay returns what stands where a new file or its folders must go, and is
// not itself to be deleted.
func (a *application) inTheWay(todo []change) (blocked []string) {
	deleted := map[string]bool{}
	for _, c := range todo {
		deleted[c.path] = !c.to.isFile()
	}
	for _, c := range todo {
		if !c.to.isFile() {
			continue
		}
		for dir := range parents(c.path) {
			if k := a.disk.kind(dir); k != folder && k != absent && !deleted[dir] {
				blocked = append(blocked, dir)
			}
		}
		if k := a.disk.kind(c.path); k == folder || k == special {
			_ = filepath.WalkDir(filepath.Join(a.dir, c.path), func(name string, entry fs.DirEntry, err error) error {
				name = strings.TrimPrefix(name, a.dir+"/")
				if err != nil || !entry.IsDir() && !deleted[name] {
					blocked = append(blocked, name)
				}
				return nil
			})
		}
	}
	return blocked
}
