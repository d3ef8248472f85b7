package git

import (
	"archive/zip"
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"

	"dsr/internal/fsutil"
)

// A record is a zip file. It holds a binary patch, under a name that gives the
// format's version, and the Git LFS objects that the patch points to.
const recordPatch = "v1.patch"

// Export writes the change between two commits to a file that [Repo.Import] can
// read in a clone that has neither.
func (r *Repo) Export(ctx context.Context, from, work, file string) error {
	p, err := r.pinned(ctx)
	if err != nil {
		return err
	}
	return fsutil.WriteWhole(file, func(w io.Writer) error {
		record := zip.NewWriter(w)
		patch, err := record.CreateHeader(&zip.FileHeader{Name: recordPatch})
		if err != nil {
			return err
		}
		var pointers pointerFinder
		if err := r.diffTree(ctx, io.MultiWriter(patch, &pointers), from, work, "--binary", "--full-index"); err != nil {
			return err
		}
		if err := p.addLFS(record, pointers.ids); err != nil {
			return err
		}
		return record.Close()
	})
}

// Import returns a child of onto with the change that [Repo.Export] wrote, or
// onto itself if that is empty. It fails if the change doesn't fit onto's files.
func (r *Repo) Import(ctx context.Context, file, onto string) (string, error) {
	return r.amend(ctx, onto, func(p *pin, g git) error {
		if err := p.applyRecord(ctx, g, file); err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
		return nil
	})
}

func (p *pin) applyRecord(ctx context.Context, g git, file string) error {
	record, err := zip.OpenReader(file)
	if err != nil {
		return err
	}
	defer record.Close()
	if len(record.File) == 0 || record.File[0].Name != recordPatch {
		return errors.New("not a record of a change, or written by a newer dsr")
	}
	return p.readArchive(&record.Reader, recordPatch, func(patch io.Reader) error {
		return applyPatch(ctx, g, bufio.NewReader(patch))
	})
}

func applyPatch(ctx context.Context, g git, patch *bufio.Reader) error {
	_, err := patch.Peek(1)
	if errors.Is(err, io.EOF) {
		return nil // git refuses an empty one
	}
	if err != nil {
		return err
	}
	return g.stream(ctx, patch, io.Discard, "apply", "--cached", "--whitespace=nowarn")
}
