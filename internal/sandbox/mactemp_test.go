package sandbox

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestABareMktempIsGivenATemplateInTheCellsFolder(t *testing.T) {
	bin, temp := filepath.Join(t.TempDir(), "bin"), t.TempDir()
	if err := writeMktempWrapper(bin); err != nil {
		t.Fatal(err)
	}
	// Linux's mktemp would use $TMPDIR anyway, so echo shows what it is asked.
	echoing := strings.ReplaceAll(mktempWrapper, "/usr/bin/mktemp", "echo")
	if err := os.WriteFile(filepath.Join(bin, "mktemp"), []byte(echoing), 0o700); err != nil {
		t.Fatal(err)
	}
	env := honourTempDir([]string{"PATH=/usr/bin:/bin", "TMPDIR=" + temp, "JAVA_TOOL_OPTIONS=-Xmx1g"}, bin)
	for script, want := range map[string]string{
		"mktemp":                    temp + "/tmp.XXXXXXXXXX",
		"mktemp -dt 'my app'":       "-d " + temp + "/my app.XXXXXXXXXX",
		"mktemp -d here.XXX":        "-d here.XXX",
		"mktemp -p there":           "-p there",
		`echo "$JAVA_TOOL_OPTIONS"`: `-Djava.io.tmpdir="` + temp + `" -Xmx1g`,
	} {
		cmd := exec.Command("/bin/sh", "-c", script)
		cmd.Env = env
		out, err := cmd.Output()
		if got := strings.TrimSpace(string(out)); err != nil || got != want {
			t.Errorf("%s gives %q, %v; want %q", script, got, err, want)
		}
	}
}
