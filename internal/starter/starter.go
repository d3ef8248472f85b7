// Package starter writes a first config and task file to fit a project.
package starter

import (
	_ "embed"
	"path/filepath"
	"strconv"
	"strings"

	"dsr/internal/checkout"
	"dsr/internal/config"
	"dsr/internal/fsutil"
	"dsr/internal/toolchain"
)

var (
	//go:embed dsr.yaml
	configText string
	//go:embed tasks.yaml
	tasksText string
)

// File is a starter file.
type File struct{ Name, Text string }

// Files returns the starter files for the project in dir. They load without --trust.
func Files(dir string) ([]File, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	// Only the nearest config applies, so a new one would hide one further up.
	configName := config.ProjectFile
	if path, err := config.ProjectPath(dir); err == nil && fsutil.Exists(path) {
		configName = checkout.Show(dir, path)
	}
	p := toolchain.Detect(dir)
	tasks := strings.NewReplacer(
		"{{setup}}", commandLine("setup", p.Setup, "make deps"),
		"{{verify}}", commandLine("verify", p.Verify, "make test"),
		"{{sources}}", strconv.Quote(p.Sources),
	).Replace(tasksText)
	return []File{{configName, configText}, {"tasks.yaml", tasks}}, nil
}

// Advice says which check the project in dir has, and what to do next with its task file.
func Advice(dir string) string {
	const next = "; then try the check, which needs no key: dsr check tasks.yaml"
	verify := toolchain.Detect(dir).Verify
	if verify == "" {
		return "found no check, and without one no work is verified\n" +
			"next: write your tasks in tasks.yaml, with a verify" + next
	}
	return "the project's check is: " + verify + "\nnext: write your tasks in tasks.yaml" + next
}

func commandLine(key, command, example string) string {
	if command == "" {
		return "# " + key + ": " + example
	}
	return key + ": " + command
}
