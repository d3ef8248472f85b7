package main

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/sys/unix"
)

// A script that has this line is run again as on a host that denies namespaces, from its `repo` on.
const alsoWithoutNamespaces = "# Also without namespaces.\n"

func TestWithoutNamespaces(t *testing.T) {
	params := scriptParams(t)
	scripts, _ := filepath.Glob(params.Dir + "/*.txtar") // the pattern is valid
	for _, path := range scripts {
		script, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		if bytes.Contains(script, []byte(alsoWithoutNamespaces)) {
			params.Files = append(params.Files, path)
		}
	}
	params.Dir = ""
	params.Cmds["repo"] = command(0, func(w *world, args []string) {
		w.deny(unix.SYS_MOUNT)
		w.repo(args)
	})
	testscript.Run(t, params)
}
