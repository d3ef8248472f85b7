// Package proc sees to it that the processes that dsr starts end when it does, even if it is killed.
//
// A [Supervisor] looks after processes that its caller starts, as the sandbox does its commands.
// [StartServer] starts a program that runs until its input closes, under a supervisor of its own.
package proc

import (
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

//go:embed watchdog.sh
var watchdogScript string

// A Supervisor is a small shell process that outlives dsr by just long enough to clear up after it.
// It is safe for concurrent use.
type Supervisor struct {
	watchdog *exec.Cmd
	orders   *os.File // the watchdog acts when this closes
	lifeline *os.File
	held     *os.File // the other end of lifeline
	marks    marks
}

// Supervise starts a supervisor. If dsr dies, it also removes the folder temp.
func Supervise(temp string) (*Supervisor, error) {
	s := &Supervisor{}
	var err error
	s.lifeline, s.held, err = os.Pipe()
	if err != nil {
		return nil, err
	}
	if err := s.start(s.marks.choose(), temp); err != nil {
		s.closePipes()
		return nil, err
	}
	return s, nil
}

func (s *Supervisor) start(marks, temp string, hold ...*os.File) error {
	input, orders, err := os.Pipe()
	if err != nil {
		return err
	}
	defer input.Close()
	s.orders = orders
	s.watchdog = exec.Command("/bin/sh", "-c", watchdogScript, "dsr-watchdog", marks, temp)
	s.watchdog.Dir, s.watchdog.Env = "/", []string{"PATH=/usr/bin:/bin:/run/current-system/sw/bin"}
	s.watchdog.Stdin, s.watchdog.ExtraFiles = input, hold
	s.watchdog.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // out of the way of a signal to dsr's group
	return s.watchdog.Start()
}

// Lifeline returns a file that is never written, and reaches its end when dsr has gone.
func (s *Supervisor) Lifeline() *os.File { return s.lifeline }

// Watch has a process group killed if dsr dies.
func (s *Supervisor) Watch(group int) { fmt.Fprintln(s.orders, "add", group) }

// Forget undoes [Supervisor.Watch] for a group that has ended, since its id may be used again.
func (s *Supervisor) Forget(group int) { fmt.Fprintln(s.orders, "drop", group) }

// Dismiss ends a supervisor that has nothing left to look after. On nil it does nothing.
func (s *Supervisor) Dismiss() {
	if s == nil {
		return
	}
	_ = s.watchdog.Process.Kill()
	s.trigger()
}

// trigger has the watchdog do its work now, and waits.
func (s *Supervisor) trigger() {
	s.closePipes()
	_ = s.watchdog.Wait() // it ends by killing its own group
}

func (s *Supervisor) closePipes() {
	for _, pipe := range []*os.File{s.orders, s.lifeline, s.held} {
		_ = pipe.Close()
	}
}
