package tree

import (
	"os"
	"path/filepath"
	"runtime"

	"golang.org/x/sync/errgroup"

	"dsr/internal/fsutil"
)

// removeEach shares the work among the cores, since a run's end waits for it.
func removeEach(dirs []string) error {
	const enoughParts, deepest = 64, 4
	parts := dirs
	for depth := 0; depth < deepest && len(parts) < enoughParts; depth++ {
		parts = foldersIn(parts)
	}
	_ = removeAtOnce(parts) // what stays is tried again
	return removeAtOnce(dirs)
}

func removeAtOnce(dirs []string) error {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, dir := range dirs {
		group.Go(func() error { return fsutil.RemoveAll(dir) })
	}
	return group.Wait()
}

func foldersIn(dirs []string) (folders []string) {
	for _, dir := range dirs {
		entries, _ := os.ReadDir(dir) // removing it reports the error
		for _, entry := range entries {
			if entry.IsDir() {
				folders = append(folders, filepath.Join(dir, entry.Name()))
			}
		}
	}
	return folders
}
