package sandbox

import (
	"fmt"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A program is a list of system calls for a new process to make before it execs.
//
// os/exec can't mount, join a namespace or load a filter between fork and exec,
// and Go code can't run in a forked child. The usual cure is to start dsr again
// as a helper, but that was measured at 2.4 ms a command: half of a whole turn.
// So the calls are written down here, and a loop in assembly makes them in a
// vforked child, which shares dsr's memory and leaves each result in its step.
type program struct {
	steps []step
	names []string // of the steps, for errors
	keep  []any    // what the steps point to
}

type step struct {
	trap     uintptr
	args     [6]uintptr
	optional bool // the child goes on if it fails
	result   int  // minus errno on failure
}

// runSteps makes the first call, a clone, and returns once the child has execed
// or exited. The child makes the rest until one fails. After a further clone
// only the new process goes on.
//
//go:noescape
func runSteps(steps *step)

const (
	vfork    = unix.CLONE_VM | unix.CLONE_VFORK | uintptr(unix.SIGCHLD)
	atCWD    = ^uintptr(-unix.AT_FDCWD - 1)
	lastFD   = 1<<32 - 1
	maskSize = 8
)

// newProgram starts a program with a clone that also has the given flags.
func newProgram(flags uintptr) *program {
	p := &program{steps: make([]step, 0, 128), names: make([]string, 0, 128)}
	p.call("clone", unix.SYS_CLONE, vfork|flags)
	// Go's signal handlers must never run in the child.
	byDefault := ref(p, [4]uintptr{})
	for signal := uintptr(1); signal <= 64; signal++ {
		p.try(unix.SYS_RT_SIGACTION, signal, byDefault, 0, maskSize)
	}
	return p
}

// call adds a step that must succeed, and returns its index.
func (p *program) call(name string, trap uintptr, args ...uintptr) int {
	s := step{trap: trap}
	copy(s.args[:], args)
	p.steps, p.names = append(p.steps, s), append(p.names, name)
	return len(p.steps) - 1
}

// try adds a step that may fail, and returns its index.
func (p *program) try(trap uintptr, args ...uintptr) int {
	i := p.call("", trap, args...)
	p.steps[i].optional = true
	return i
}

// ref returns the address of a copy of v that lives as long as the program.
func ref[T any](p *program, v T) uintptr { return first(p, []T{v}) }

// first returns the address of a slice's elements, and keeps them on the heap.
func first[T any](p *program, elements []T) uintptr {
	p.keep = append(p.keep, &elements[0])
	return uintptr(unsafe.Pointer(&elements[0]))
}

func (p *program) text(s string) uintptr {
	terminated := make([]byte, len(s)+1)
	copy(terminated, s)
	return first(p, terminated)
}

func (p *program) texts(list []string) uintptr {
	pointers := make([]uintptr, len(list)+1)
	for i, s := range list {
		pointers[i] = p.text(s)
	}
	return first(p, pointers)
}

// exec ends the program by running argv.
func (p *program) exec(argv, env []string) {
	p.call("unblock signals", unix.SYS_RT_SIGPROCMASK, unix.SIG_SETMASK, ref(p, uint64(0)), 0, maskSize)
	p.call("run "+argv[0], unix.SYS_EXECVE, p.text(argv[0]), p.texts(argv), p.texts(env))
}

// run returns the id of the process that reached the last step, which the
// caller must reap.
func (p *program) run() (pid int, err error) {
	p.call("exit", unix.SYS_EXIT)
	all, old := unix.Sigset_t{Val: [16]uint64{^uint64(0)}}, unix.Sigset_t{}
	runtime.LockOSThread()
	err = unix.PthreadSigmask(unix.SIG_SETMASK, &all, &old)
	if err == nil {
		runSteps(&p.steps[0])
		err = unix.PthreadSigmask(unix.SIG_SETMASK, &old, nil)
	}
	runtime.UnlockOSThread()
	runtime.KeepAlive(p)

	for i, s := range p.steps {
		switch {
		case s.result < 0 && !s.optional:
			err = fmt.Errorf("%s: %w", p.names[i], unix.Errno(-s.result))
		case s.result > 0 && s.trap == unix.SYS_CLONE:
			if pid != 0 {
				reap(pid)
			}
			pid = s.result
		}
	}
	if err != nil && pid != 0 {
		reap(pid)
	}
	return pid, err
}
