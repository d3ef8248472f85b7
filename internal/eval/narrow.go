package eval

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// narrow returns the part of a check that runs its tests, limited to some files, which read can read.
// It returns "" unless it knows the runner. It need not be right, since mining tries each command.
func narrow(check string, tests []string, read func(file string) string) (command string) {
	file, err := syntax.NewParser().Parse(strings.NewReader(check), "")
	if err != nil {
		return ""
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		if call, ok := node.(*syntax.CallExpr); ok && command == "" {
			command = narrowCall(wordsOf(call, check), tests, read)
		}
		return command == ""
	})
	return command
}

// wordsOf returns a command's assignments and arguments as the script has them.
func wordsOf(call *syntax.CallExpr, script string) (words []string) {
	for _, assign := range call.Assigns {
		words = append(words, script[assign.Pos().Offset():assign.End().Offset()])
	}
	for _, arg := range call.Args {
		words = append(words, script[arg.Pos().Offset():arg.End().Offset()])
	}
	return words
}

func narrowCall(words, tests []string, read func(string) string) string {
	runs := func(program string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return path.Base(word) == program })
	}
	var targets []string
	switch {
	case runs("go") && runs("test") && slices.Contains(words, "./..."):
		words = slices.DeleteFunc(words, func(word string) bool { return word == "./..." })
		words = append(words, goTestsFlag(tests, read)...)
		targets = goPackages(tests)
	case runs("pytest"):
		targets = withExtension(tests, ".py")
	case runs("jest") || runs("vitest") || runs("mocha") || runs("node") && runs("--test"):
		targets = withExtension(tests, ".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx")
	}
	if len(targets) == 0 {
		return ""
	}
	for _, target := range targets {
		quoted, err := syntax.Quote("./"+target, syntax.LangPOSIX)
		if err != nil {
			return ""
		}
		words = append(words, quoted)
	}
	return strings.Join(words, " ")
}

// goTestsFlag picks the tests that some files declare. Go runs whole packages
// otherwise, and one other test that fails on this machine would rule every commit out.
func goTestsFlag(tests []string, read func(string) string) []string {
	declaration := regexp.MustCompile(`(?m)^func ((?:Test|Example|Fuzz)\w*)\(`)
	var names []string
	for _, file := range tests {
		if strings.Contains("/"+file, "/testdata/") { // Any test may read it.
			return nil
		}
		for _, match := range declaration.FindAllStringSubmatch(read(file), -1) {
			names = append(names, match[1])
		}
	}
	if len(names) == 0 {
		return nil
	}
	return []string{"-run", "'^(" + strings.Join(names, "|") + ")$'"}
}

func goPackages(tests []string) (dirs []string) {
	for _, file := range tests {
		above, _, isData := strings.Cut("/"+file, "/testdata/")
		if isData {
			dirs = append(dirs, path.Join(".", above))
		} else if strings.HasSuffix(file, "_test.go") {
			dirs = append(dirs, path.Dir(file))
		}
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

func withExtension(files []string, extensions ...string) []string {
	return slices.DeleteFunc(slices.Clone(files), func(file string) bool {
		return !slices.Contains(extensions, path.Ext(file))
	})
}
