package git

import "syscall"

// childAttr puts git out of reach of the terminal's Ctrl-C, so that dsr can
// still save work after one, and ends it when dsr dies.
func childAttr() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGTERM}
}
