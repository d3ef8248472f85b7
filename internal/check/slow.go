package check

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// slowFor is how long a check is remembered as slow. Projects and machines change.
const slowFor = 30 * 24 * time.Hour

// Slow remembers, from run to run, which of a project's checks took too long to be run unasked.
type Slow struct {
	// StateDir is the state folder, and Project the folder in which the checks run.
	StateDir, Project string
}

func (s Slow) file(command string) string {
	digest := sha256.Sum256([]byte(s.Project + "\x00" + command))
	return filepath.Join(s.StateDir, "slow-checks", fmt.Sprintf("%x", digest[:12]))
}

// Has reports whether a command was found to be slow.
func (s Slow) Has(command string) bool {
	stat, err := os.Stat(s.file(command))
	return err == nil && time.Since(stat.ModTime()) < slowFor
}

// Add remembers that a command is slow. If that fails, the next run finds out again.
func (s Slow) Add(command string) {
	file := s.file(command)
	_ = os.MkdirAll(filepath.Dir(file), 0o700)
	_ = os.WriteFile(file, nil, 0o600)
}
