// Package deps knows the usual package managers: which files an install depends
// on, which files name a project's packages, and where packages are kept.
//
// Start with [Inputs]. Wherever it can't be sure, it says that it doesn't know,
// since a needless install only costs time and a skipped one gives a wrong verdict.
package deps

import (
	"maps"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A Project is the files that a setup runs on.
type Project struct {
	Paths []string
	// Read returns the content of the named files, by path.
	Read func(names ...string) (map[string]string, error)
}

// named returns the content of each file that has one of the names, in any folder.
func (p Project) named(names ...string) ([]string, bool) {
	paths := slices.DeleteFunc(slices.Clone(p.Paths), func(file string) bool {
		return !slices.Contains(names, path.Base(file))
	})
	if len(paths) == 0 {
		return nil, true
	}
	contents, err := p.Read(paths...)
	return slices.Collect(maps.Values(contents)), err == nil && len(contents) == len(paths)
}

// versionFiles choose the tools that every installer runs on.
var versionFiles = []string{".tool-versions", "mise.toml", ".mise.toml"}

// Inputs returns patterns, in the syntax of .gitignore, for all the files of a
// project that a setup script depends on. It knows them only if each command is
// a usual installer that neither builds the project nor runs its code.
func Inputs(script string, project Project) (patterns []string, known bool) {
	commands, known := commandsOf(script)
	if !known {
		return nil, false
	}
	patterns = slices.Clone(versionFiles)
	for _, words := range commands {
		more, known := inputsOf(words, project)
		if !known {
			return nil, false
		}
		patterns = append(patterns, more...)
	}
	slices.Sort(patterns)
	return slices.Compact(patterns), true
}

func inputsOf(words []string, project Project) ([]string, bool) {
	program, args := path.Base(words[0]), words[1:]
	if strings.Contains(words[0], "/") && path.Base(path.Dir(words[0])) != "bin" {
		return nil, false // a script of the project's, whatever it is called
	}
	if slices.ContainsFunc(project.Paths, func(file string) bool { return file == path.Clean(words[0]) }) {
		return nil, false
	}
	switch strings.TrimRight(program, "0123456789.") {
	case "cd", "set", "true", "echo":
		return nil, true
	case "npm", "pnpm", "yarn", "bun", "npx", "corepack":
		return nodeInputs(program, args, project)
	case "python", "pip", "uv", "poetry", "virtualenv", "source", "":
		return pythonInputs(program, args, project)
	case "go":
		return []string{"go.mod", "go.sum", "go.work", "go.work.sum"},
			begins(args, "mod", "download") || begins(args, "mod", "verify")
	case "cargo":
		return []string{"Cargo.toml", "Cargo.lock", "**/.cargo/", "rust-toolchain*"}, begins(args, "fetch")
	case "mvn":
		goals := operands(args)
		return []string{"pom.xml", ".mvn/"},
			slices.Equal(goals, []string{"dependency:go-offline"}) || slices.Equal(goals, []string{"dependency:resolve"})
	}
	return nil, false
}

func begins(args []string, words ...string) bool {
	return len(args) >= len(words) && slices.Equal(args[:len(words)], words)
}

// operands returns the arguments that are not flags.
func operands(args []string) []string {
	return slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return strings.HasPrefix(arg, "-") })
}

// commandsOf returns the words of each command of a script that is a plain
// sequence of them, with nothing for the shell to work out.
func commandsOf(script string) ([][]string, bool) {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return nil, false
	}
	var commands [][]string
	plain := true
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case nil, *syntax.File, *syntax.Stmt, *syntax.Assign, *syntax.Word, *syntax.SglQuoted, *syntax.DblQuoted:
		case *syntax.Lit:
			plain = plain && !strings.ContainsAny(node.Value, `*?{\`)
		case *syntax.BinaryCmd:
			plain = plain && node.Op == syntax.AndStmt
		case *syntax.Redirect:
			plain = plain && (node.Op == syntax.DplOut || literal(node.Word) == "/dev/null")
		case *syntax.CallExpr:
			var words []string
			for _, word := range node.Args {
				words = append(words, literal(word))
			}
			// A variable can name a file, or turn scripts back on.
			plain = plain && len(words) > 0 && !slices.ContainsFunc(node.Assigns, isUnusualVariable)
			commands = append(commands, words)
		default:
			plain = false
		}
		return plain
	})
	return commands, plain
}

func isUnusualVariable(assign *syntax.Assign) bool {
	usual := []string{"CI", "HUSKY", "NODE_ENV", "GOPROXY", "GOFLAGS", "GOPRIVATE", "GOTOOLCHAIN"}
	return !slices.Contains(usual, assign.Name.Value)
}

// literal returns a word without its quotes.
func literal(word *syntax.Word) string {
	var text strings.Builder
	syntax.Walk(word, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Lit:
			text.WriteString(node.Value)
		case *syntax.SglQuoted:
			text.WriteString(node.Value)
		}
		return true
	})
	return text.String()
}
