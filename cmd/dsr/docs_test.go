package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"dsr/internal/cli"
	"dsr/internal/testenv"
)

// manual returns the text of each page and CI example, by its path.
func manual(t *testing.T) map[string]string {
	pages := map[string]string{}
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/guides/*.md", "examples/ci/*.yml"} {
		paths, _ := fs.Glob(os.DirFS(testenv.Root()), pattern)
		for _, path := range paths {
			data, err := os.ReadFile(filepath.Join(testenv.Root(), path))
			if err != nil {
				t.Fatal(err)
			}
			pages[path] = string(data)
		}
	}
	return pages
}

func allCommands(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, sub := range cmd.Commands() {
		all = append(all, allCommands(sub)...)
	}
	return all
}

func TestEveryCommandLineInTheDocsAndTheHelpParses(t *testing.T) {
	texts := manual(t)
	for _, cmd := range allCommands(newRoot(&cli.App{})) {
		if texts[cmd.CommandPath()] = cmd.Example; cmd.Example == "" {
			t.Errorf("%s has no example in its help", cmd.CommandPath())
		}
	}
	commandLine := regexp.MustCompile(`(?m)^\s*(?:\$ |- |run: |exec )?dsr ([a-z].*(?:\n\s+--[a-z].*)*)`)
	word := regexp.MustCompile(`(?:"[^"]*"|'[^']*'|[^\s"'])+`)
	lines := 0
	for name, text := range texts {
		if strings.HasSuffix(name, ".md") {
			text = strings.Join(regexp.MustCompile("(?s)```(?:sh|console)\n.*?```").FindAllString(text, -1), "\n")
		}
		for _, match := range commandLine.FindAllStringSubmatch(strings.ReplaceAll(text, "$SHARD/$SHARDS", "1/2"), -1) {
			var args []string
			for _, w := range word.FindAllString(match[1], -1) {
				if strings.ContainsAny(w[:1], "|<>#&") {
					break
				}
				args = append(args, strings.Trim(w, `"'`))
			}
			root := newRoot(&cli.App{})
			root.InitDefaultCompletionCmd()
			cmd, rest, err := root.Find(args)
			if err == nil && !cmd.DisableFlagParsing {
				err = cmd.ParseFlags(rest)
			}
			if lines++; err != nil {
				t.Errorf("%s: dsr %s: %v", name, match[1], err)
			}
		}
	}
	if lines < 50 {
		t.Errorf("found only %d command lines", lines)
	}
}

func TestEveryLinkInTheDocsLeadsToAFile(t *testing.T) {
	link := regexp.MustCompile(`\]\(([^)#:]+)(?:#[^)]*)?\)`)
	for name, text := range manual(t) {
		for _, match := range link.FindAllStringSubmatch(text, -1) {
			if _, err := os.Stat(filepath.Join(testenv.Root(), filepath.Dir(name), match[1])); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
}
