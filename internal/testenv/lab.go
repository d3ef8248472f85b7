package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Lab is a scratch repository with a home folder of its own, for tests and
// benchmarks that start real processes.
type Lab struct {
	tb testing.TB
	// Dir holds Repo and Home, and is the place for task files.
	Dir, Repo, Home string
	// Env is the whole environment of the lab's commands.
	Env []string
}

// NewLab returns a lab whose repository has no commit yet.
func NewLab(tb testing.TB) *Lab {
	dir, err := filepath.EvalSymlinks(tb.TempDir())
	if err != nil {
		tb.Fatal(err)
	}
	l := &Lab{tb: tb, Dir: dir, Repo: filepath.Join(dir, "repo"), Home: filepath.Join(dir, "home")}
	l.Env = []string{
		"PATH=" + os.Getenv("PATH"),
		"HOME=" + l.Home,
		"TMPDIR=" + filepath.Join(dir, "tmp"),
		"GORACE=atexit_sleep_ms=0",
	}
	for _, name := range []string{"repo/README.md", "home/.profile", "tmp/.keep"} {
		l.Write(name, "")
	}
	l.Run("git", "init", "-q")
	return l
}

// Write writes a file under Dir, and returns its path.
func (l *Lab) Write(name, content string) string {
	l.tb.Helper()
	path := filepath.Join(l.Dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		l.tb.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
		l.tb.Fatal(err)
	}
	return path
}

// Commit commits all that is in the repository.
func (l *Lab) Commit() {
	l.tb.Helper()
	l.Run("git", "add", "-A")
	l.Run(
		"git",
		"-c",
		"user.name=dsr",
		"-c",
		"user.email=dsr@example.invalid",
		"-c",
		"gc.auto=0",
		"commit",
		"-qm",
		"Start",
	)
}

// Command returns a command that runs in the repository.
func (l *Lab) Command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Env = l.Repo, l.Env
	return cmd
}

// Run runs a command that must succeed, and returns what it printed on stdout.
func (l *Lab) Run(name string, args ...string) string {
	l.tb.Helper()
	var stderr strings.Builder
	cmd := l.Command(name, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		l.tb.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return string(out)
}
