package git

import (
	"archive/zip"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"dsr/internal/fsutil"
)

// lfsEntries is the folder of Git LFS objects in an archive.
const lfsEntries = "lfs/"

// addLFS adds to an archive those of the objects that have been fetched.
func (p *pin) addLFS(archive *zip.Writer, ids []string) error {
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		err := addFile(archive, lfsEntries+id, p.lfsObject(id))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func addFile(archive *zip.Writer, name, source string) error {
	f, err := os.Open(source)
	if err != nil {
		return err
	}
	defer f.Close()
	w, err := archive.CreateHeader(&zip.FileHeader{Name: name})
	if err != nil {
		return err
	}
	_, err = io.Copy(w, f)
	return err
}

// storeLFS adds an object to the user's store, where a damaged one would replace theirs.
func (p *pin) storeLFS(id string, content io.Reader) error {
	return fsutil.WriteWhole(p.lfsObject(id), func(w io.Writer) error {
		sum := sha256.New()
		if _, err := io.Copy(io.MultiWriter(w, sum), content); err != nil {
			return err
		}
		if hex.EncodeToString(sum.Sum(nil)) != id {
			return fmt.Errorf("LFS object %s is damaged", id)
		}
		return nil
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
