package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"

	"dsr/internal/scripted"
)

// The terminal here answers no query, as a CI job's does not.
func TestLiveViewInATerminalStopsOnCtrlC(t *testing.T) {
	t.Parallel()
	model := scripted.Start(scripted.Script{Conversations: []scripted.Conversation{
		{Match: "quick", Turns: []scripted.Turn{{Text: "Done."}}},
		{Turns: []scripted.Turn{{Hold: "for ever"}}},
	}})
	defer model.Close()
	home, tasks := t.TempDir(), "- {id: first, prompt: quick}\n"
	for i := range 999 {
		tasks += fmt.Sprintf("- {prompt: slow %d, needs: [first]}\n", i)
	}
	if err := scripted.WriteConfig(home, model.URL("")); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(home+"/tasks.yaml", []byte(tasks), 0o600); err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), "dsr", "batch", home+"/tasks.yaml", "--workspace", "shared", "-j", "12")
	cmd.Dir = t.TempDir()
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + home, "XDG_CONFIG_HOME=" + home, "TERM=xterm-256color",
		"DEEPSEEK_API_KEY=" + scripted.Key("deepseek"),
	}
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Cols: 100, Rows: 10})
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	defer time.AfterFunc(time.Minute, func() { _ = cmd.Process.Kill() }).Stop()
	lines := bufio.NewScanner(terminal)
	see := func(text string) {
		t.Helper()
		for lines.Scan() {
			if strings.Contains(lines.Text(), text) {
				return
			}
		}
		t.Fatalf("the terminal never showed %q", text)
	}

	see("1/1000")
	see("deepseek-flash")
	see("and 5 more")
	if _, err := io.WriteString(terminal, "\x03"); err != nil {
		t.Fatal(err)
	}
	see("1 passed, 999 cancelled")
	go func() { _, _ = io.Copy(io.Discard, terminal) }()
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 130 {
		t.Error(err)
	}
}
