package tree

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// A layer is files that many trees hold besides their commits. It never changes.
type layer struct {
	dir      string
	manifest manifest
	// origin is the folder that the files were made for, if some of them name it.
	origin string

	// commit is what a setup ran on, and changed the files that it made or changed and git would see.
	commit  string
	changed []string

	// An overlay of stack shows the files of commit, which index describes.
	stack []string
	index string
}

func (l *layer) files() string  { return filepath.Join(l.dir, "files") }
func (l *layer) cache() string  { return filepath.Join(l.dir, "cache") }
func (l *layer) builds() string { return filepath.Join(l.dir, "builds") }

// An entry is a file, folder or link, by its path from the top of a tree.
type entry struct {
	name     string
	mode     fs.FileMode
	size     int64
	modified time.Time
	// namesOrigin says that each tree's copy is rewritten to name that tree.
	namesOrigin bool
}

// A manifest is a set of entries. A nil one is unknown, not empty.
type manifest map[string]*entry

// add takes in what is at a name under root, with the folders above it. It leaves out what has gone.
func (m manifest) add(root, name string) {
	for ; name != "." && m[name] == nil; name = path.Dir(name) {
		info, err := os.Lstat(filepath.Join(root, name))
		if err != nil {
			return
		}
		m[name] = &entry{name: name, mode: info.Mode(), size: info.Size(), modified: info.ModTime()}
	}
}

// addAll takes in a name and all that is under it, but what skip names.
func (m manifest) addAll(ctx context.Context, root, top string, skip func(name string) bool) error {
	return walk(ctx, root, top, func(name string, d fs.DirEntry) bool {
		if skip(name) {
			return false
		}
		m.add(root, name)
		return true
	})
}

// matches reports whether a file is still as the manifest has it, and has not changed since a time.
func (m manifest) matches(root, name string, since time.Time) bool {
	was := m[name]
	if was == nil {
		return false
	}
	info, err := os.Lstat(filepath.Join(root, name))
	if err != nil || info.Mode() != was.mode || !changedAt(info).Before(since) {
		return false
	}
	return !info.Mode().IsRegular() || info.ModTime().Equal(was.modified) && (was.namesOrigin || info.Size() == was.size)
}

// walk visits top, unless it is ".", and what is under it, as far as that can be
// read. It enters a folder if visit returns true, and follows no link.
func walk(ctx context.Context, root, top string, visit func(name string, d fs.DirEntry) bool) error {
	return filepath.WalkDir(filepath.Join(root, top), func(file string, d fs.DirEntry, err error) error {
		if err != nil || file == root {
			return ctx.Err()
		}
		enter := visit(strings.TrimPrefix(file, root+"/"), d)
		if !d.IsDir() {
			return nil
		}
		if !enter {
			return fs.SkipDir
		}
		return ctx.Err()
	})
}

// sorted returns the entries, each folder before what is in it.
func (m manifest) sorted() []*entry {
	entries := make([]*entry, 0, len(m))
	for _, e := range m {
		entries = append(entries, e)
	}
	slices.SortFunc(entries, func(a, b *entry) int { return strings.Compare(a.name, b.name) })
	return entries
}
