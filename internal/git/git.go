package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"dsr/internal/fault"
	"dsr/internal/fsutil"
	"dsr/internal/text"
)

// A git runs the git program in one folder and environment.
type git struct {
	program string // "" if there is none
	dir     string
	env     []string
	mount   Mount // if dir is one
}

// baseGit returns a git that inherits none of git's variables, and has hooks,
// background work, prompts and the network turned off.
func (r *Repo) baseGit() git {
	r.baseOnce.Do(func() {
		env := slices.DeleteFunc(os.Environ(), func(v string) bool {
			return strings.HasPrefix(v, "GIT_") && !strings.HasPrefix(v, "GIT_EXEC_PATH=")
		})
		// An agent could put a git of its own in a folder such as .venv/bin.
		outside, inside := splitPath(r.Root)
		dirs := slices.Concat(outside, inside)
		r.base = git{program: findGit(dirs), dir: r.Root, env: append(env,
			"PATH="+strings.Join(dirs, string(os.PathListSeparator)), "GIT_WORK_TREE="+r.Root, "LC_ALL=C",
			"GIT_TERMINAL_PROMPT=0", "GIT_ALLOW_PROTOCOL=", "GIT_NO_LAZY_FETCH=1", "GIT_NO_REPLACE_OBJECTS=1",
			"GIT_CONFIG_PARAMETERS='core.hooksPath=/dev/null' 'core.fsmonitor=false' 'gc.auto=0' 'maintenance.auto=false'",
		)}
	})
	return r.base
}

// splitPath returns the folders of PATH outside root and inside it. It drops
// relative ones, which would lead into whichever tree git runs in.
func splitPath(root string) (outside, inside []string) {
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		target, _ := filepath.EvalSymlinks(dir)
		switch {
		case !filepath.IsAbs(dir) || target == "":
		case fsutil.Within(target, root):
			inside = append(inside, dir)
		default:
			outside = append(outside, dir)
		}
	}
	return outside, inside
}

// Installed reports whether git is on the PATH.
func Installed() bool { return findGit(filepath.SplitList(os.Getenv("PATH"))) != "" }

// NeedGit fails if dir is in a repository and git is not installed. It runs nothing.
func NeedGit(dir string) error {
	if Installed() {
		return nil
	}
	if _, err := Find(dir); errors.Is(err, ErrNoRepo) {
		return nil
	}
	return noGit()
}

func noGit() error {
	return fault.Errorf("git is not on PATH").WithHint("install git %d.%d or later", minMajor, minMinor)
}

func findGit(dirs []string) string {
	for _, dir := range dirs {
		if program, err := exec.LookPath(filepath.Join(dir, "git")); err == nil {
			return program
		}
	}
	return ""
}

// userGit works in the user's own git directory, whose settings an agent may
// have written. It is only for refs and settings, never for files.
func (r *Repo) userGit() git {
	g := r.baseGit().with("GIT_DIR="+r.GitDir, "GIT_COMMON_DIR="+r.CommonDir)
	for _, v := range os.Environ() {
		if strings.HasPrefix(v, "GIT_CONFIG_") && !strings.HasPrefix(v, "GIT_CONFIG_PARAMETERS=") {
			g.env = append(g.env, v)
		}
	}
	return g
}

func (g git) with(env ...string) git {
	g.env = slices.Concat(g.env, env)
	return g
}

func (g git) withIndex(index string) git {
	return g.with("GIT_INDEX_FILE=" + index)
}

// in returns g with dir as its work tree.
func (g git) in(dir string) git {
	g.dir = dir
	return g.with("GIT_WORK_TREE=" + dir)
}

func (g git) stream(ctx context.Context, stdin io.Reader, stdout io.Writer, args ...string) error {
	if g.program == "" {
		return noGit()
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, g.program, args...)
	cmd.Dir, cmd.Env = g.dir, g.env
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, &stderr
	cmd.SysProcAttr = childAttr()
	// On SIGTERM git removes its locks. The group holds its filters.
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = 5 * time.Second

	// A child is signalled when the thread that started it ends, so hold on to it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var err error
	if g.mount != nil {
		err = g.mount.Run(ctx, cmd)
	} else {
		err = cmd.Run()
	}
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	said := text.Clip(strings.TrimSpace(stderr.String()), 2000)
	return fmt.Errorf("git %s in %s: %s (%w)", args[0], filepath.Base(g.dir), said, err)
}

// output returns what git printed, even when it failed.
func (g git) output(ctx context.Context, input string, args ...string) (string, error) {
	var stdin io.Reader
	if input != "" {
		stdin = strings.NewReader(input)
	}
	var stdout strings.Builder
	err := g.stream(ctx, stdin, &stdout, args...)
	return stdout.String(), err
}

func (g git) run(ctx context.Context, input string, args ...string) error {
	_, err := g.output(ctx, input, args...)
	return err
}

func (g git) line(ctx context.Context, input string, args ...string) (string, error) {
	out, err := g.output(ctx, input, args...)
	return strings.TrimSuffix(out, "\n"), err
}

// list returns the NUL-terminated records that git printed.
func (g git) list(ctx context.Context, input string, args ...string) ([]string, error) {
	out, err := g.output(ctx, input, args...)
	records := strings.Split(out, "\x00")
	return records[:len(records)-1], err
}

// feed gives git NUL-terminated records, and does nothing when there are none.
func (g git) feed(ctx context.Context, records []string, args ...string) error {
	if len(records) == 0 {
		return nil
	}
	return g.run(ctx, terminated(records), args...)
}

func terminated(records []string) string {
	return strings.Join(records, "\x00") + "\x00"
}

// escaper makes text fit to stand between git's double quotes.
func escaper() *strings.Replacer {
	return strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
}

func exitedWith(err error, code int) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.ExitCode() == code
}

// The first git with merge-tree --write-tree.
const minMajor, minMinor = 2, 38

func checkVersion(version string) error {
	var major, minor int
	_, err := fmt.Sscanf(version, "git version %d.%d", &major, &minor)
	if err != nil || major < minMajor || major == minMajor && minor < minMinor {
		return fault.Errorf("dsr needs git %d.%d or later, and found %q", minMajor, minMinor, version).
			WithHint("put a newer git first on PATH")
	}
	return nil
}
