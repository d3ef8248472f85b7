package git

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// TestKilledRunLosesNothing kills a process at one git command after
// another, by way of the trace that a wrapper around git prints.
func TestKilledRunLosesNothing(t *testing.T) {
	if root := os.Getenv("WORKSPACE_TEST_ROOT"); root != "" {
		runToBeKilled(open(t, root, os.Getenv("WORKSPACE_TEST_STATE")))
		return
	}
	t.Parallel()
	f := newFixture(t, "mkdir d; echo 0 >a; echo 0 >d/x"+commitAll+"echo mine >notes")
	base, before := f.snapshot(), contents(t, f.Root)
	work := f.work(base, killedEdit)
	ok(t, errors.Join(f.pool.Close(), f.Close()))

	for commands := 1; commands < 45; commands += 2 {
		edited := killAfter(t, f, commands)
		f = f.reopen()
		refs, err := f.pool.Salvage(t.Context(), Ref("run", "salvaged"))
		ok(t, err)
		if saved := f.sh("git for-each-ref --format='%(objectname)' refs/dsr"); edited && !strings.Contains(saved, work) {
			t.Fatalf("after %d commands the work is lost; salvaged %q", commands, refs)
		}
		f.apply(work, base)
		sameFiles(t, contents(t, f.Root), before)
		ok(t, errors.Join(f.Drop(t.Context(), Ref("run")), f.pool.Close(), f.Close()))
	}
	equal(t, sh(t, f.state, "ls . git"), ".:\ngit\n\ngit:\nsettings.json")
}

const killedEdit = "echo 1 >a; rm -r d; echo 1 >d"

func runToBeKilled(f *fixture) {
	base := f.snapshot()
	for {
		tree := f.get(base)
		sh(f, tree.Dir, killedEdit)
		fmt.Println("edited")
		work := f.must(tree.Snapshot(f.Context(), base))
		ok(f, f.Keep(f.Context(), Ref("run", "work"), work))
		tree.Release()
		f.apply(base, work)
		f.apply(work, base)
	}
}

// killAfter reports whether the process had edited its tree, and returns once
// it and every git that it started are gone.
func killAfter(t *testing.T, f *fixture, commands int) (edited bool) {
	git, err := exec.LookPath("git")
	ok(t, err)
	bin := t.TempDir()
	ok(t, os.WriteFile(filepath.Join(bin, "wrapper"), []byte("#!/bin/sh\necho git >&3\nexec '"+git+"' \"$@\"\n"), 0o644))
	sh(t, bin, "cp wrapper git; chmod +x git") // an executable that this process wrote could be busy

	trace, w, err := os.Pipe()
	ok(t, err)
	cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), "WORKSPACE_TEST_ROOT="+f.Root, "WORKSPACE_TEST_STATE="+f.state, "PATH="+bin+":"+
		os.Getenv("PATH"))
	cmd.Stdout, cmd.ExtraFiles = w, []*os.File{w}
	ok(t, errors.Join(cmd.Start(), w.Close()))
	for lines := bufio.NewScanner(trace); lines.Scan(); {
		switch line := lines.Text(); line {
		case "edited":
			edited = true
		case "git":
			if commands--; commands == 0 {
				ok(t, cmd.Process.Kill())
			}
		default:
			t.Error(line)
		}
	}
	equal(t, cmd.Wait() != nil && commands <= 0, true)
	ok(t, trace.Close())
	return edited
}
