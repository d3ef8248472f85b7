package main

import (
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"

	"dsr/internal/testenv"
)

// TestToolsEdit types into the editor through a real pseudo-terminal.
func TestToolsEdit(t *testing.T) {
	testenv.Need(t, "mcp-server-memory")
	const before = "# mine\nmcpServers:\n  memory: {command: mcp-server-memory} # remembers\n"
	for name, c := range map[string]struct {
		// steps alternate between text to wait for and keys to type.
		steps []string
		added string
	}{
		"saves": {
			[]string{"mcp__memory__create_entities", "d/read_graph\r", "/read_graph", "a", "always*", "s",
				"tool:mcp__memory__read_graph is always"},
			"tools:\n  mcp__memory__*:\n    policy: disabled\n  mcp__memory__read_graph:\n    policy: always\n",
		},
		"asks before it drops a change": {steps: []string{"Tool policies", "j q", "unsaved changes", "q"}},
		"leaves core tools alone":       {steps: []string{"Tool policies", "/bash\rd", "can't be changed", "s"}},
		"stops on Ctrl-C":               {steps: []string{"Tool policies", "d", "1 unsaved", "\x03"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			home := t.TempDir()
			file := filepath.Join(home, "dsr", "config.yaml")
			_ = os.Mkdir(filepath.Dir(file), 0o700)
			if err := os.WriteFile(file, []byte(before), 0o600); err != nil {
				t.Fatal(err)
			}
			typeIntoToolsEdit(t, home, c.steps)
			if after, _ := os.ReadFile(file); string(after) != before+c.added {
				t.Errorf("the config is now:\n%s", after)
			}
		})
	}
}

func typeIntoToolsEdit(t *testing.T, home string, steps []string) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, "dsr", "tools", "edit")
	cmd.Dir, cmd.Env = t.TempDir(), []string{
		"PATH=" + os.Getenv("PATH"),
		"HOME=" + home,
		"XDG_CONFIG_HOME=" + home,
		"TERM=xterm-256color",
	}
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 12, Cols: 100})
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	// The editor redraws only the cells that change, so its text is whole only on a screen.
	screen := vt.NewEmulator(100, 12)
	answers := screen.InputPipe().(io.Closer)
	defer answers.Close()
	go func() { _, _ = io.Copy(terminal, screen) }()
	var shown string
	readUntil := func(want string) bool {
		for chunk := make([]byte, 4096); want == "" || !strings.Contains(screen.String(), want); {
			n, err := terminal.Read(chunk)
			_, _ = screen.Write(chunk[:n])
			if shown += string(chunk[:n]); err != nil {
				return false
			}
		}
		return true
	}
	for i, step := range steps {
		if i%2 == 1 {
			_, _ = terminal.WriteString(step)
		} else if !readUntil(step) {
			t.Fatalf("never showed %q, only:\n%s", step, screen.String())
		}
	}
	readUntil("")
	if err := cmd.Wait(); err != nil || !strings.Contains(shown, ansi.ResetModeAltScreenSaveCursor) {
		t.Errorf("exit: %v, having shown %q", err, shown)
	}
}
