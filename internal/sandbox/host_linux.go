package sandbox

import (
	"syscall"

	"golang.org/x/sys/unix"
)

const searchOnly = unix.O_PATH

func fold(path string) string { return path }

func newPipe() (r, w int, err error) {
	var fds [2]int
	err = unix.Pipe2(fds[:], unix.O_CLOEXEC)
	return fds[0], fds[1], err
}

type (
	host    struct{}
	jail    struct{}
	process struct{ pid int }
)

func newHost(Options) (*host, error)        { return &host{}, nil }
func (*host) notices() []string             { return []string{"commands are not confined by this build"} }
func (*host) kind() string                  { return "none" }
func (*host) protects() bool                { return false }
func (*host) watch(string) error            { return nil }
func (*host) close()                        {}
func (*host) newJail(rules) (*jail, error)  { return &jail{}, nil }
func (*jail) close()                        {}
func (p *process) kill()                    { _ = syscall.Kill(-p.pid, syscall.SIGKILL) }
func (p *process) wait() syscall.WaitStatus { return reap(p.pid) }

func (*jail) start(l launch) (*process, error) {
	pid, err := syscall.ForkExec(l.argv[0], l.argv, &syscall.ProcAttr{Dir: l.dir, Env: l.env,
		Files: []uintptr{^uintptr(0), uintptr(l.output), uintptr(l.output)}, Sys: &syscall.SysProcAttr{Setsid: true}})
	return &process{pid}, err
}
