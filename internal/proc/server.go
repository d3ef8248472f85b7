package proc

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
)

// A Server is a program that runs until its input closes.
type Server struct {
	// Stdin is its input.
	Stdin io.WriteCloser

	exited chan struct{}
	stop   func()
}

// StartServer starts cmd, whose Stdin and SysProcAttr it sets.
func StartServer(cmd *exec.Cmd) (*Server, error) {
	input, stdin, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer input.Close()
	var supervisor Supervisor
	if err := supervisor.start("", "", stdin); err != nil {
		_ = stdin.Close()
		supervisor.closePipes()
		return nil, err
	}
	s := &Server{Stdin: stdin, exited: make(chan struct{})}
	s.stop = sync.OnceFunc(func() {
		_ = stdin.Close()
		supervisor.trigger()
	})
	cmd.Stdin = input
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: supervisor.watchdog.Process.Pid}
	if err := cmd.Start(); err != nil {
		s.stop()
		return nil, err
	}
	fmt.Fprintln(supervisor.orders, "server", cmd.Process.Pid)
	go func() {
		_ = cmd.Wait() // the caller reads cmd.ProcessState
		close(s.exited)
		s.stop()
	}()
	return s, nil
}

// Exited returns a channel that is closed once the program has exited and its ProcessState is set.
func (s *Server) Exited() <-chan struct{} { return s.exited }

// Stop ends the program and its descendants: by closing its input, then with SIGTERM, then with SIGKILL.
func (s *Server) Stop() { s.stop() }
