package search

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"dsr/internal/git/ignore"
)

// batchSize is how many entries of a folder are one piece of work.
const batchSize = 64

type walker struct {
	ctx      context.Context
	files    Files
	selector selector
	visit    func(entry) ([]Match, error)

	workers    errgroup.Group
	found      firstMatches
	unreadable atomic.Int64
}

// entry is a name in an open folder. Opening it from there is quicker than by its
// path, and safe though a command swaps a folder above it for a link.
type entry struct {
	parent     descriptor
	name, path string
	plain      bool
}

func (e entry) open() (descriptor, error) {
	// Without O_NONBLOCK, opening a named pipe would wait for a writer.
	fd, err := unix.Openat(int(e.parent), e.name, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	return descriptor(fd), err
}

// descriptor is an open file, without the system calls that making an [os.File] takes.
type descriptor int

func (d descriptor) Read(p []byte) (int, error) {
	n, err := unix.Read(int(d), p)
	if n == 0 && len(p) > 0 {
		err = io.EOF
	}
	return max(n, 0), err
}

func (d descriptor) close() { _ = unix.Close(int(d)) }

// folder stays open until the last batch of its entries is done.
type folder struct {
	file  *os.File
	fd    descriptor
	path  string // with a final slash
	rules *ignore.Rules
	users atomic.Int64
}

func (f *folder) release() {
	if f.users.Add(-1) == 0 {
		_ = f.file.Close()
	}
}

func walk(ctx context.Context, files Files, q Query, visit func(entry) ([]Match, error)) (Result, error) {
	selector, err := newSelector(q.Glob, q.Path, files.Dir())
	if err != nil {
		return Result{}, err
	}
	w := &walker{ctx: ctx, files: files, selector: selector, visit: visit, found: firstMatches{limit: q.Limit}}
	w.workers.SetLimit(2 * runtime.GOMAXPROCS(0))
	if err := w.start(q.Path); err != nil {
		return Result{}, err
	}
	_ = w.workers.Wait() // No worker returns an error.
	matches := w.found.matches
	return Result{matches[:min(len(matches), q.Limit)], len(matches) > q.Limit, int(w.unreadable.Load())}, ctx.Err()
}

func (w *walker) start(path string) error {
	top, err := w.files.Open(path)
	if err != nil {
		return err
	}
	if info, err := top.Stat(); err == nil && info.IsDir() {
		w.enter(top, descriptor(top.Fd()), asFolder(path), ignore.Above(w.files.Open, path, w.files.Dir()))
		return nil
	}
	_ = top.Close()
	parent, err := w.files.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer parent.Close()
	matches, err := w.visit(entry{descriptor(parent.Fd()), filepath.Base(path), path, true})
	w.found.add(matches)
	return err
}

func (w *walker) enter(file *os.File, fd descriptor, path string, rules *ignore.Rules) {
	entries, err := file.ReadDir(-1)
	w.note(err)
	// In order, so that the first matches are found first and the rest is skipped.
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	has := func(name string) bool {
		return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == name })
	}
	if has(".git") {
		rules = ignore.Repository(w.files.Open, path)
	}
	if has(".gitignore") && !w.files.Hidden(path+".gitignore") {
		own, err := entry{parent: fd, name: ".gitignore"}.open()
		if err == nil {
			rules = rules.With(path, own)
			own.close()
		}
	}
	f := &folder{file: file, fd: fd, path: path, rules: rules}
	f.users.Store(1)
	defer f.release()
	for batch := range slices.Chunk(entries, batchSize) {
		f.users.Add(1)
		work := func() error {
			defer f.release()
			for _, e := range batch {
				w.step(f, e)
			}
			return nil
		}
		if !w.workers.TryGo(work) {
			_ = work()
		}
	}
}

func (w *walker) step(f *folder, d fs.DirEntry) {
	e := entry{f.fd, d.Name(), f.path + d.Name(), d.Type().IsRegular()}
	switch {
	case w.ctx.Err() != nil || e.name == ".git" || !w.found.wants(e.path):
	case d.IsDir() && !w.selector.enters(e.path+"/"), !d.IsDir() && !w.selector.selects(e.path, e.name):
	case f.rules.Ignores(e.path, d.IsDir()) || w.files.Hidden(e.path):
	case d.IsDir():
		fd, err := e.open()
		w.note(err)
		if err == nil {
			w.enter(os.NewFile(uintptr(fd), e.path), fd, e.path+"/", f.rules)
		}
	default:
		matches, err := w.visit(e)
		w.note(err)
		w.found.add(matches)
	}
}

// note counts a failure to read, unless the file has just gone.
func (w *walker) note(err error) {
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		w.unreadable.Add(1)
	}
}
