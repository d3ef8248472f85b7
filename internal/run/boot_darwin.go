package run

import "golang.org/x/sys/unix"

// bootID returns a text that changes whenever the machine is restarted, or "" if that can't be told.
func bootID() string {
	id, _ := unix.Sysctl("kern.bootsessionuuid")
	return id
}
