package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"dsr/internal/fsutil"
)

// maxTempEntries bounds what a cell pays for a /tmp of its own: a mount for each entry.
const maxTempEntries = 1000

// A scratch is the folders that programs write without asking, and that nobody
// expects to last. In a cell they take such writes, and forget them with the cell.
// Each step may fail, which leaves the folder read-only.
type scratch struct {
	// temp is what /tmp holds, or nil if it is left alone. That stays read-only,
	// since it may be someone's project; only new names are the cell's own.
	temp []fs.DirEntry
	// cache is the user's cache folder, or "". All of it is copied on write,
	// but for what is kept.
	cache string
	kept  rules
	// setups hold what earlier setups put in the cache, and keep takes the writes of this one.
	setups []string
	keep   string
}

func newScratch(bounds rules, caches caches, area Area) scratch {
	var s scratch
	unruled := func(dir string) bool { return isReal(dir) && bounds.at(dir) == rule{"/", read} }
	if unruled(sharedTemp) {
		s.temp = listUpTo(sharedTemp, maxTempEntries)
	}
	if !unruled(caches.user) || within(sharedTemp, caches.user) {
		return s
	}
	s.cache = caches.user
	// The kernel takes no layer that lies in another.
	inCache := func(dir string) bool { return within(dir, s.cache) }
	s.setups = slices.DeleteFunc(slices.Clone(area.Caches), inCache)
	if area.KeepCache != "" && s.canKeepIn(area.KeepCache) {
		s.keep = area.KeepCache
	}
	paths := slices.Clone(caches.downloads)
	for _, r := range bounds {
		paths = append(paths, r.path)
	}
	for _, path := range paths {
		if within(path, s.cache) && bounds.at(path).access == read && isReal(path) {
			s.kept.add(read, path)
		}
	}
	return s
}

// canKeepIn tries the overlay that would keep the cache's changes in a folder.
func (s scratch) canKeepIn(dir string) bool {
	layers := Layers{Lower: append(slices.Clip(s.setups), s.cache), Upper: dir, Work: workBeside(dir)}
	overlay, err := MountOverlay(s.cache, layers)
	if err != nil {
		return false
	}
	overlay.Close()
	return errors.Join(fsutil.RemoveAll(layers.Work), os.Mkdir(layers.Work, 0o700)) == nil
}

func workBeside(upper string) string { return upper + "-work" }

// listUpTo returns nil for a folder that has more entries than limit.
func listUpTo(path string, limit int) []fs.DirEntry {
	dir, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer dir.Close()
	entries, _ := dir.ReadDir(limit + 1)
	if len(entries) > limit {
		return nil
	}
	return entries
}

func (s scratch) folders() []string {
	var folders []string
	if s.temp != nil {
		folders = append(folders, sharedTemp)
	}
	if s.cache != "" {
		folders = append(folders, s.cache)
	}
	return folders
}

// mountKeptCache adds its steps before the mounts are sealed, while the folder that keeps the cache can be written.
func (s scratch) mountKeptCache(p *program) {
	if s.keep != "" {
		s.mountCache(p, s.keep, workBeside(s.keep))
		p.steps[len(p.steps)-1].optional = false // or the user's own folder might be what is unsealed
	}
}

func (s scratch) mountCache(p *program, upper, work string) {
	layers := Layers{Lower: append(slices.Clip(s.setups), s.cache), Upper: upper, Work: work}
	p.call("enter "+s.cache, unix.SYS_CHDIR, p.text(s.cache))
	mountNew(p, "overlay", s.cache, unix.MS_NODEV, overlayOptions+","+layers.options(s.cache))
}

// mount adds its steps after the mounts are sealed. A process that is in a
// folder still reaches what a new mount covers, by relative paths.
func (s scratch) mount(p *program) {
	if s.keep != "" {
		setMount(p, s.cache, 0, unix.MountAttr{Attr_clr: unix.MOUNT_ATTR_RDONLY})
	} else if s.cache != "" {
		mountNew(p, "tmpfs", "/dev/shm", unix.MS_NODEV, "") // soon covered by the cell's own
		p.try(unix.SYS_MKDIRAT, atCWD, p.text("/dev/shm/upper"), 0o700)
		p.try(unix.SYS_MKDIRAT, atCWD, p.text("/dev/shm/work"), 0o700)
		s.mountCache(p, "/dev/shm/upper", "/dev/shm/work")
	}
	if s.temp == nil {
		return
	}
	p.call("enter "+sharedTemp, unix.SYS_CHDIR, p.text(sharedTemp))
	mountNew(p, "tmpfs", sharedTemp, unix.MS_NODEV, "mode=1777")
	for _, entry := range s.temp {
		path := filepath.Join(sharedTemp, entry.Name())
		switch entry.Type() {
		case fs.ModeSymlink:
			target, _ := os.Readlink(path)
			p.try(unix.SYS_SYMLINKAT, p.text(target), atCWD, p.text(path))
			continue
		case fs.ModeNamedPipe: // a read-only mount would not stop a write, so a plain file stands in
			p.try(unix.SYS_MKNODAT, atCWD, p.text(path), unix.S_IFREG)
			continue
		case fs.ModeDir:
			p.try(unix.SYS_MKDIRAT, atCWD, p.text(path))
		default:
			p.try(unix.SYS_MKNODAT, atCWD, p.text(path), unix.S_IFREG)
		}
		p.try(unix.SYS_MOUNT, p.text(entry.Name()), p.text(path), 0, unix.MS_BIND|unix.MS_REC)
	}
}

// ownTempFiles returns what commands made in the part of /tmp that is the cell's own.
func (j *jail) ownTempFiles() []string {
	if j.scratch.temp == nil {
		return nil
	}
	var files []string
	entries, _ := os.ReadDir(j.view() + sharedTemp)
	for _, entry := range entries {
		isSame := func(other fs.DirEntry) bool { return other.Name() == entry.Name() }
		if !slices.ContainsFunc(j.scratch.temp, isSame) {
			files = append(files, filepath.Join(j.view(), sharedTemp, entry.Name()))
		}
	}
	return files
}

// madeInTemp reports whether a file lies in the part of /tmp that is the cell's own.
func (j *jail) madeInTemp(fd int) bool {
	var file, own, shared unix.Stat_t
	err := errors.Join(unix.Fstat(fd, &file), unix.Stat(j.view()+sharedTemp, &own), unix.Stat(sharedTemp, &shared))
	return err == nil && file.Dev == own.Dev && own.Dev != shared.Dev
}
