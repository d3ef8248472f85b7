package proc

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

// shell returns a command, and its output, which ends only when all of its processes have.
func shell(t *testing.T, script string) (cmd *exec.Cmd, output *bufio.Reader, started func()) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = r.Close() })
	cmd, output = exec.Command("/bin/sh", "-c", script), bufio.NewReader(r)
	cmd.Stdout = w
	return cmd, output, func() {
		_ = w.Close()
		if line, err := output.ReadString('\n'); line != "up\n" {
			t.Fatalf("got %q, %v", line, err)
		}
	}
}

func TestWatchdogKillsWatchedGroupsAndRemovesTheFolder(t *testing.T) {
	temp := filepath.Join(t.TempDir(), "a folder")
	if err := os.Mkdir(temp, 0o500); err != nil {
		t.Fatal(err)
	}
	s, err := Supervise(temp)
	if err != nil {
		t.Fatal(err)
	}
	start := func() *exec.Cmd {
		cmd, _, started := shell(t, "trap '' TERM; echo up; exec sleep 999")
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		started()
		s.Watch(cmd.Process.Pid)
		return cmd
	}
	forgotten, watched := start(), start()
	s.Forget(forgotten.Process.Pid)
	s.trigger()

	_ = forgotten.Process.Signal(syscall.SIGUSR1)
	for cmd, want := range map[*exec.Cmd]syscall.Signal{watched: syscall.SIGKILL, forgotten: syscall.SIGUSR1} {
		_ = cmd.Wait()
		if got := cmd.ProcessState.Sys().(syscall.WaitStatus).Signal(); got != want {
			t.Errorf("ended by %v, want %v", got, want)
		}
	}
	if _, err := os.Stat(temp); err == nil {
		t.Error("the folder is left")
	}
}

func TestServerIsAskedToStopBeforeItIsKilled(t *testing.T) {
	cmd, output, started := shell(t, "trap '' TERM; sleep 999 & echo up; read _; echo closed; wait")
	s, err := StartServer(cmd)
	if err != nil {
		t.Fatal(err)
	}
	started()
	s.Stop()
	<-s.Exited()
	if rest, err := io.ReadAll(output); string(rest) != "closed\n" {
		t.Errorf("got %q, %v", rest, err)
	}
}

func TestServerThatExitsLeavesNothing(t *testing.T) {
	cmd, output, started := shell(t, "sleep 999 & echo up; exit 3")
	s, err := StartServer(cmd)
	if err != nil {
		t.Fatal(err)
	}
	started()
	<-s.Exited()
	if _, err := io.ReadAll(output); err != nil || cmd.ProcessState.ExitCode() != 3 {
		t.Errorf("got %v, %v", cmd.ProcessState, err)
	}
}
