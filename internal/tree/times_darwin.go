package tree

import (
	"io/fs"
	"syscall"
	"time"
)

// changedAt returns the one time of a file that no program can set back.
func changedAt(info fs.FileInfo) time.Time {
	return time.Unix(info.Sys().(*syscall.Stat_t).Ctimespec.Unix())
}
