package git

import (
	"archive/zip"
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"dsr/internal/fsutil"
)

// A record is a zip file. It holds a binary patch, under a name that gives the
// format's version, and the Git LFS objects that the patch points to.
const (
	recordPatch = "v1.patch"
	recordLFS   = "lfs/"
)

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
		for _, id := range pointers.ids {
			if err := addFile(record, recordLFS+id, p.lfsObject(id)); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
		return record.Close()
	})
}

func addFile(record *zip.Writer, name, source string) error {
	f, err := os.Open(source)
	if err != nil {
		return err
	}
	w, err := record.CreateHeader(&zip.FileHeader{Name: name})
	if err == nil {
		_, err = io.Copy(w, f)
	}
	return errors.Join(err, f.Close())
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
	for _, f := range record.File {
		content, err := f.Open()
		if err != nil {
			return err
		}
		if id := strings.TrimPrefix(f.Name, recordLFS); isLFSID(id) {
			err = p.storeLFS(id, content)
		} else if f.Name == recordPatch {
			err = applyPatch(ctx, g, bufio.NewReader(content))
		}
		if err := errors.Join(err, content.Close()); err != nil {
			return err
		}
	}
	return nil
}

func applyPatch(ctx context.Context, g git, patch *bufio.Reader) error {
	if _, err := patch.Peek(1); errors.Is(err, io.EOF) {
		return nil // git refuses an empty one
	} else if err != nil {
		return err
	}
	return g.stream(ctx, patch, io.Discard, "apply", "--cached", "--whitespace=nowarn")
}

// storeLFS adds an object to the user's store, where a damaged one would replace theirs.
func (p *pin) storeLFS(id string, content io.Reader) error {
	return fsutil.WriteWhole(p.lfsObject(id), func(w io.Writer) error {
		sum := sha256.New()
		if _, err := io.Copy(io.MultiWriter(w, sum), content); err != nil || hex.EncodeToString(sum.Sum(nil)) == id {
			return err
		}
		return fmt.Errorf("LFS object %s is damaged", id)
	})
}

func (p *pin) lfsObject(id string) string {
	return filepath.Join(p.lfs, "objects", id[:2], id[2:4], id)
}

func isLFSID(s string) bool {
	sum, err := hex.DecodeString(s)
	return err == nil && len(sum) == sha256.Size
}

// A pointerFinder collects the LFS objects that the added lines of a patch name.
type pointerFinder struct {
	line []byte // the start of the current line
	ids  []string
}

func (f *pointerFinder) Write(p []byte) (int, error) {
	const label = "+oid sha256:"
	for _, c := range p {
		if c != '\n' {
			if len(f.line) <= len(label)+2*sha256.Size {
				f.line = append(f.line, c)
			}
			continue
		}
		if id, ok := strings.CutPrefix(string(f.line), label); ok && isLFSID(id) {
			f.ids = append(f.ids, id)
		}
		f.line = f.line[:0]
	}
	return len(p), nil
}
