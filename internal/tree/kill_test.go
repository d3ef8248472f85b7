package tree

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"dsr/internal/git"
	"dsr/internal/sandbox"
)

const (
	killedVariable = "TREE_TEST_KILLED"
	killedEdit     = "echo 1 >a; rm -r d; echo 1 >d"
)

// TestAKilledRunLosesNothing kills a process at one git command after another,
// by way of the trace that a wrapper around git prints.
func TestAKilledRunLosesNothing(t *testing.T) {
	if dir := os.Getenv(killedVariable); dir != "" {
		runToBeKilled(&fixture{TB: t, dir: dir, state: filepath.Join(dir, stateName)})
	}
	if host := os.Getenv(hostVariable); testing.Short() || host != "" && host != "user without mounts" {
		t.Skip("it is slow, so it runs once for each kind of storage")
	}
	f := newFixture(t, "mkdir d; echo 0 >a; echo 0 >d/x; echo deps >.gitignore"+commitAll+"echo mine >notes")
	work := f.work(f.base, killedEdit)
	ok(t, f.pool.Close())
	const files = "git status --porcelain; cat a notes d/x"
	before := f.user(files)

	for commands := 1; commands < 64; commands += 5 {
		edited := killAfter(t, f, commands)
		refs, err := Salvage(t.Context(), f.repo, f.pool.opts.Dir, git.Ref("run", "left"))
		ok(t, err)
		saved := f.user("git for-each-ref --format='%(objectname)' refs/dsr")
		if edited && !strings.Contains(saved, work) {
			t.Fatalf("after %d commands the work is lost; salvaged %q", commands, refs)
		}
		_, err = f.repo.Apply(t.Context(), work, f.base)
		ok(t, errors.Join(err, f.repo.Drop(t.Context(), git.Ref("run"))))
		equal(t, f.user(files), before)
		_, err = os.Stat(f.pool.opts.Dir)
		equal(t, errors.Is(err, os.ErrNotExist), true)
	}
}

func runToBeKilled(f *fixture) {
	f = f.restart(sandbox.Options{Off: os.Getenv(hostVariable) == "sandbox off"})
	for ctx := f.Context(); ; {
		tree := f.open(f.base, f.setup("mkdir deps; touch deps/x"))
		f.run(tree, killedEdit)
		fmt.Println("edited")
		work := f.collect(tree).Work
		ok(f, f.repo.Keep(ctx, git.Ref("run", "work"), work))
		tree.Release()
		_, applyErr := f.repo.Apply(ctx, f.base, work)
		_, undoErr := f.repo.Apply(ctx, work, f.base)
		ok(f, errors.Join(applyErr, undoErr))
	}
}

// killAfter reports whether the process had edited its tree, and returns once it
// and every git that it started are gone.
func killAfter(t *testing.T, f *fixture, commands int) (edited bool) {
	program, err := exec.LookPath("git")
	ok(t, err)
	bin := t.TempDir()
	wrapper := "#!/bin/sh\necho git >&3\nexec '" + program + "' \"$@\"\n"
	ok(t, os.WriteFile(filepath.Join(bin, "wrapper"), []byte(wrapper), 0o644))
	f.user("cd '" + bin + "'; cp wrapper git; chmod +x git") // an executable that this process wrote could be busy

	trace, w, err := os.Pipe()
	ok(t, err)
	defer trace.Close()
	cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), killedVariable+"="+f.dir, "TMPDIR="+t.TempDir(), "PATH="+bin+":"+os.Getenv("PATH"))
	cmd.Stdout, cmd.ExtraFiles = w, []*os.File{w}
	ok(t, errors.Join(cmd.Start(), w.Close()))
	for lines := bufio.NewScanner(trace); lines.Scan(); {
		switch line := lines.Text(); line {
		case "edited":
			edited = true
		case "git":
			commands--
			if commands == 0 {
				ok(t, cmd.Process.Kill())
			}
		default:
			t.Error(line)
		}
	}
	equal(t, cmd.Wait() != nil && commands <= 0, true)
	return edited
}
