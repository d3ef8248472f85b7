package tree

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"dsr/internal/fsutil"
	"dsr/internal/sandbox"
)

// A copier copies entries from one folder to another. Where the disk can share
// blocks between files, the kernel does that.
type copier struct {
	from, to string
	// origin is replaced by the target folder, in the entries that name it.
	origin string
	// live says that files may vanish from under it, which are then left out.
	live bool
	// mayLink reports whether a second name for a file will do. It may be nil.
	mayLink func(*entry) bool
}

// copy takes sorted entries. It leaves what is already there as it is, and never
// writes through a link.
func (c copier) copy(ctx context.Context, entries []*entry) error {
	folders := map[string]bool{".": true}
	var files []*entry
	for _, e := range entries {
		switch {
		case !folders[path.Dir(e.name)]:
		case e.mode.IsDir():
			folders[e.name] = makeFolder(filepath.Join(c.to, e.name), e.mode.Perm()|0o700)
		default:
			files = append(files, e)
		}
	}
	const filesPerJob = 256
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for job := range slices.Chunk(files, filesPerJob) {
		group.Go(func() error {
			for _, e := range job {
				err := c.copyOne(e)
				vanished := err != nil && c.live && !fsutil.Exists(filepath.Join(c.from, e.name))
				if err != nil && !vanished && !errors.Is(err, fs.ErrExist) {
					return err
				}
			}
			return ctx.Err()
		})
	}
	return group.Wait()
}

// makeFolder reports whether a real folder is at dir now. It is true too if one
// can't be made, so that the first file in it gives the error.
func makeFolder(dir string, mode fs.FileMode) bool {
	err := os.Mkdir(dir, mode)
	if !errors.Is(err, fs.ErrExist) {
		return true
	}
	info, err := os.Lstat(dir)
	return err == nil && info.IsDir()
}

func (c copier) copyOne(e *entry) error {
	source, target := filepath.Join(c.from, e.name), filepath.Join(c.to, e.name)
	if e.mode&fs.ModeSymlink != 0 {
		link, err := os.Readlink(source)
		if err != nil {
			return err
		}
		if c.origin != "" && fsutil.Within(link, c.origin) {
			link = c.to + strings.TrimPrefix(link, c.origin)
		}
		return os.Symlink(link, target)
	}
	if !e.mode.IsRegular() {
		return nil
	}
	if c.mayLink != nil && c.mayLink(e) && os.Link(source, target) == nil {
		return nil
	}
	in, err := openFile(source, unix.O_RDONLY|unix.O_NONBLOCK)
	if err != nil {
		return err
	}
	defer in.Close()
	var content io.Reader = in
	if c.origin != "" && e.namesOrigin {
		data, err := io.ReadAll(in)
		if err != nil {
			return err
		}
		content = bytes.NewReader(relocate(data, c.origin, c.to))
	}
	out, err := openFile(target, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, content)
	return errors.Join(err, out.Chmod(e.mode.Perm()), out.Close(), os.Chtimes(target, time.Time{}, e.modified))
}

// openFile is [os.OpenFile] without the five system calls that it spends on a poller that files never use.
func openFile(name string, flags int) (*os.File, error) {
	fd, err := unix.Open(name, flags|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return os.NewFile(uintptr(fd), name), nil
}

// flatten copies the layers of an overlay, topmost first, into an empty folder.
func flatten(ctx context.Context, stack []string, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, layer := range slices.Backward(stack) {
		found := manifest{}
		if err := found.addAll(ctx, layer, ".", func(string) bool { return false }); err != nil {
			return err
		}
		entries := found.sorted()
		for _, e := range entries {
			below, err := root.Lstat(e.name)
			merges := err == nil && below.IsDir() && e.mode.IsDir() && !sandbox.IsOpaque(filepath.Join(layer, e.name))
			if err != nil || merges {
				continue
			}
			if err := root.RemoveAll(e.name); err != nil {
				return err
			}
		}
		if err := (copier{from: layer, to: dir}).copy(ctx, entries); err != nil {
			return err
		}
	}
	return nil
}
