package fsutil

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
)

func TestWithinGoesByWholeNames(t *testing.T) {
	for _, c := range []struct {
		path, dir string
		want      bool
	}{{"/a/b", "/a", true}, {"/a", "/a", true}, {"/ab", "/a", false}, {"/a", "/", true}, {"/a", "/a/b", false}} {
		if got := Within(c.path, c.dir); got != c.want {
			t.Errorf("Within(%q, %q) = %v", c.path, c.dir, got)
		}
	}
}

func TestAFailedWriteLeavesTheOldFileAndNoOther(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "file")
	write := func(content string, failure error) error {
		return WriteWhole(path, func(w io.Writer) error {
			_, err := io.WriteString(w, content)
			return errors.Join(err, failure)
		})
	}
	if err := write("old", nil); err != nil {
		t.Fatal(err)
	}
	if err := write("new", io.ErrShortWrite); !errors.Is(err, io.ErrShortWrite) {
		t.Fatalf("got %v, want the writer's error", err)
	}
	content, _ := ReadRegular(path, 10)
	entries, _ := os.ReadDir(dir)
	if content != "old" || len(entries) != 1 {
		t.Errorf("the file holds %q, in a folder of %v", content, entries)
	}
}

func TestNewScratchRemovesOnlyFoldersThatNobodyHolds(t *testing.T) {
	parent := t.TempDir()
	held, err := NewScratch(parent)
	if err != nil {
		t.Fatal(err)
	}
	stale, other := filepath.Join(parent, "scratch1"), filepath.Join(parent, "other")
	if err := errors.Join(os.Mkdir(stale, 0o700), os.Mkdir(other, 0o700)); err != nil {
		t.Fatal(err)
	}
	next, err := NewScratch(parent)
	if err != nil {
		t.Fatal(err)
	}
	if !IsDir(held.Dir) || !IsDir(other) || Exists(stale) {
		t.Errorf("held: %v, other: %v, stale: %v", IsDir(held.Dir), IsDir(other), Exists(stale))
	}
	if err := errors.Join(held.Close(), next.Close()); err != nil || Exists(held.Dir) {
		t.Errorf("closing gave %v, and left the folder: %v", err, Exists(held.Dir))
	}
}
