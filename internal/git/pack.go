package git

import (
	"archive/zip"
	"context"
	"errors"
	"io"
	"strings"

	"dsr/internal/fsutil"
)

// packEntry names the git objects in an archive.
const packEntry = "objects.pack"

// Published returns the commits that another clone needs, if it is to get the rest of the
// history of commit from this one: the latest that a remote has. Where no remote has
// any, it is commit itself.
func (r *Repo) Published(ctx context.Context, commit string) ([]string, error) {
	if commit == "" {
		return nil, nil
	}
	out, err := r.userGit().output(ctx, "", "rev-list", "--boundary", commit, "--not", "--remotes", "--")
	if err != nil {
		return nil, err
	}
	var published []string
	for _, line := range strings.Fields(out) {
		if boundary, ok := strings.CutPrefix(line, "-"); ok {
			published = append(published, boundary)
		}
	}
	if len(published) == 0 {
		return []string{commit}, nil
	}
	return published, nil
}

// Present returns those of the commits that the repository holds.
func (r *Repo) Present(ctx context.Context, commits []string) ([]string, error) {
	if len(commits) == 0 {
		return nil, nil
	}
	out, err := r.userGit().output(ctx, revisions(commits, nil), "cat-file", "--batch-check=%(objectname) %(objecttype)")
	var present []string
	for line := range strings.Lines(out) {
		if commit, ok := strings.CutSuffix(line, " commit\n"); ok {
			present = append(present, commit)
		}
	}
	return present, err
}

// WriteObjects adds to an archive all that a clone with the commits in have lacks of
// the commits in want, with the Git LFS objects that they point to.
func (r *Repo) WriteObjects(ctx context.Context, archive *zip.Writer, want, have []string) error {
	p, err := r.pinned(ctx)
	if err != nil {
		return err
	}
	pack, err := archive.CreateHeader(&zip.FileHeader{Name: packEntry})
	if err != nil {
		return err
	}
	g, history := p.withoutIndex(), revisions(want, have)
	err = g.stream(ctx, strings.NewReader(history), pack, "pack-objects", "--quiet", "--revs", "--stdout",
		"--delta-base-offset")
	if err != nil || len(want) == 0 || !fsutil.IsDir(p.lfs) {
		return err
	}
	var pointers pointerFinder
	err = g.stream(ctx, strings.NewReader(history), &pointers, "log", "--stdin", "--format=", "--patch", "--unified=0")
	if err != nil {
		return err
	}
	return p.addLFS(archive, pointers.ids)
}

// ReadObjects stores what [Repo.WriteObjects] added to an archive. Git checks each object,
// and refuses one that is malformed or points to what the repository lacks.
func (r *Repo) ReadObjects(ctx context.Context, archive *zip.Reader) error {
	p, err := r.pinned(ctx)
	if err != nil {
		return err
	}
	return p.readArchive(archive, packEntry, func(pack io.Reader) error {
		return p.stream(ctx, pack, io.Discard, "index-pack", "--strict", "--stdin")
	})
}

// readArchive gives use the named entry of an archive, and stores the Git LFS objects there.
func (p *pin) readArchive(archive *zip.Reader, name string, use func(io.Reader) error) error {
	for _, f := range archive.File {
		id, isLFS := strings.CutPrefix(f.Name, lfsEntries)
		isLFS = isLFS && isLFSID(id)
		if !isLFS && f.Name != name {
			continue
		}
		content, err := f.Open()
		if err != nil {
			return err
		}
		if isLFS {
			err = p.storeLFS(id, content)
		} else {
			err = use(content)
		}
		err = errors.Join(err, content.Close())
		if err != nil {
			return err
		}
	}
	return nil
}
