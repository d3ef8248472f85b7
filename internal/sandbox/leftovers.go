package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// HoldsAnything reports whether the cell's commands left something that a later
// one may need, and that would end with the cell: a process, or a temporary file.
func (c *Cell) HoldsAnything() bool {
	temp := c.temp.Load()
	if temp == nil || c.jail == nil {
		return false
	}
	entries, _ := os.ReadDir(*temp)
	for _, entry := range entries {
		if matters(filepath.Join(*temp, entry.Name())) {
			return true
		}
	}
	return slices.ContainsFunc(c.jail.ownTempFiles(), matters) || c.Lingers() && c.staysBusy()
}

// staysBusy gives a program's helpers a moment to follow it.
func (c *Cell) staysBusy() bool {
	for range 20 {
		if !c.jail.hasProcesses() {
			return false
		}
		time.Sleep(10 * time.Millisecond)
	}
	return true
}

// matters reports whether a temporary file or folder holds more than the litter of the usual tools.
func matters(path string) bool {
	for prefix := range strings.FieldsSeq(`node-compile-cache v8-compile-cache yarn-- core-js-banners hsperfdata_
		jansi- uv- phantomjs`) {
		if strings.HasPrefix(filepath.Base(path), prefix) {
			return false
		}
	}
	found := false
	_ = filepath.WalkDir(path, func(_ string, entry fs.DirEntry, err error) error {
		found = err != nil || !entry.IsDir()
		if found {
			return fs.SkipAll
		}
		return nil
	})
	return found
}
