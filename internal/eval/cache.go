package eval

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"dsr/internal/fsutil"
	"dsr/orchestrator"
)

// cacheVersion is part of every key. Raise it whenever the same commit could get another finding.
const cacheVersion = 1

// finding is what running a commit's tests showed.
type finding struct {
	// Reason is empty if the commit makes a task.
	Reason Reason `json:"reason,omitempty"`
	Grader string `json:"grader,omitempty"`

	failure *orchestrator.Failure // why a setup or the tests failed, if they have just been run
	cached  bool
}

// cachePath names a commit's finding by all that it depends on.
func (m *Miner) cachePath(c commit) string {
	key := fmt.Sprintf("%d %q %q %q %q", cacheVersion, c.Commit, m.Repo.Prefix, m.Task.Setup, m.Task.Verify)
	return filepath.Join(m.CacheDir, fmt.Sprintf("%x.json", sha256.Sum256([]byte(key))))
}

// recall treats a file that can't be read as missing, which costs only time.
func (m *Miner) recall(c commit) (finding, bool) {
	f := finding{cached: true}
	data, err := os.ReadFile(m.cachePath(c))
	if err == nil {
		err = json.Unmarshal(data, &f)
	}
	return f, err == nil && (f.Reason != "" || f.Grader != "")
}

// remember may fail unnoticed, which costs only time.
func (m *Miner) remember(c commit, f finding) {
	_ = os.MkdirAll(m.CacheDir, 0o700)
	_ = fsutil.WriteWhole(m.cachePath(c), func(w io.Writer) error { return json.NewEncoder(w).Encode(f) })
}
