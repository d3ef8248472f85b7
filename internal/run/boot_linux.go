package run

import (
	"os"
	"strings"
)

// bootID returns a text that changes whenever the machine is restarted, or "" if that can't be told.
func bootID() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(id))
}
