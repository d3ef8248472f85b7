package testenv

import (
	"os"
	"path/filepath"
	"testing"
)

// Agent returns the outside agent's program that a glob names, among those that .ci/install installed. It never
// looks on PATH, where it would find the user's own. Without one the test is skipped, as for [Need].
func Agent(t testing.TB, glob string) string {
	t.Helper()
	dir := os.Getenv("DSR_TEST_AGENTS")
	found, _ := filepath.Glob(filepath.Join(dir, glob)) // a bad pattern finds nothing
	if dir != "" && len(found) > 0 {
		return found[0]
	}
	stop := t.Skipf
	if os.Getenv("DSR_TEST_ALL") != "" {
		stop = t.Fatalf
	}
	stop("$DSR_TEST_AGENTS holds no %s; .ci/install installs it", glob)
	return ""
}
