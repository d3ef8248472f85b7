package main

import (
	"runtime"
	"testing"
	"unsafe"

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
func (w *world) deny(call uint32) {
	runtime.LockOSThread() // The filter is this thread's alone, which ends with the script.
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}, // the call's number
		{Code: unix.BPF_JMP | unix.BPF_JEQ, K: call, Jt: 1},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	w.Check(unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program))); errno != 0 {
		w.Fatalf("seccomp: %v", errno)
	}
}
