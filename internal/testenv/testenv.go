// Package testenv finds the programs and data that some tests need.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
)

// Need returns the path of a program. Without it the test is skipped, or fails
// when DSR_TEST_ALL is set.
func Need(t testing.TB, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil && os.Getenv("DSR_TEST_ALL") != "" {
		t.Fatal(err)
	}
	if err != nil {
		t.Skip(err)
	}
	return path
}

// Root returns the top folder of the project.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(file, "..", "..", "..")
}

// Shared returns a folder of public data that the project does not hold, from
// the folder "shared" beside it. Without it the test is skipped.
func Shared(t testing.TB, name string) string {
	t.Helper()
	dir := filepath.Join(Root(), "..", "shared", name)
	if _, err := os.Stat(dir); err != nil {
		t.Skip(err)
	}
	return dir
}
