package main

import (
	"testing"

	"dsr/internal/testenv"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/sys/unix"
)

func TestLockedDownHost(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Files: []string{"testdata/lockdown.txtar"},
		Setup: setUpWorld,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"repo":     command(0, (*world).repo),
			"model":    command(1, (*world).model),
			"exits":    command(2, (*world).exits),
			"requests": command(1, (*world).requests),
			"lockdown": command(0, (*world).lockDown),
			"json":     compareJSON,
		},
	})
}

// lockDown denies mounts and Landlock to the programs that the script starts
// from now on, as a strict container does.
func (w *world) lockDown([]string) {
	w.deny(unix.SYS_MOUNT)
	w.deny(unix.SYS_LANDLOCK_CREATE_RULESET)
}

// deny refuses a system call to the programs that the script starts from now on.
func (w *world) deny(call uint32) { w.Check(testenv.Deny(call)) }
