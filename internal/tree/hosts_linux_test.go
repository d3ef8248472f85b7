package tree

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"dsr/internal/testenv"
)

// TestOnEveryKindOfHost runs the other tests again as an ordinary user, on a disk that takes no
// overlay, where mounts are denied, and unconfined.
func TestOnEveryKindOfHost(t *testing.T) {
	if testing.Short() || os.Getenv(hostVariable) != "" {
		t.Skip("runs the tests again for each host")
	}
	for _, host := range []string{"user", "no overlays", "user without mounts", "sandbox off"} {
		t.Run(host, func(t *testing.T) {
			t.Parallel()
			cmd := exec.Command(os.Args[0])
			cmd.Env = append(os.Environ(), hostVariable+"="+host)
			if strings.HasPrefix(host, "user") && os.Geteuid() == 0 {
				runAsUser(t, cmd)
			}
			if strings.HasSuffix(host, "without mounts") {
				ok(t, testenv.Deny(syscall.SYS_MOUNT))
			}
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Fatalf("%v\n%s", err, out)
			}
		})
	}
}

func runAsUser(t *testing.T, cmd *exec.Cmd) {
	dir, err := os.MkdirTemp("", "host-")
	ok(t, err)
	t.Cleanup(func() { ok(t, os.RemoveAll(dir)) })
	ok(t, os.Chmod(dir, 0o755))
	copied := filepath.Join(dir, "tests")
	ok(t, exec.Command("cp", cmd.Path, copied).Run())
	cmd.Path, cmd.Args[0], cmd.Dir = copied, copied, "/"
	cmd.Env = append(cmd.Env, "PATH=/usr/local/bin:/usr/bin:/bin")
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 54321, Gid: 54321}}
}
