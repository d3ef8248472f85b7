package check

import (
	"encoding/json"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"dsr/internal/shell"
	"dsr/internal/toolchain"
	"dsr/orchestrator"
)

// Each list holds programs, with a space on both sides of each.
const (
	// textPrograms only look at files. What they are given is the subject of a check, not a part of it.
	textPrograms = " [ [[ : awk basename cat cd cmp cut diff dirname echo egrep exit export false fgrep find git grep " +
		"head jq ls mkdir printf pwd read rg rm sed set sleep sort stat tail tee test touch tr true uniq wc "
	wrappers     = " command env exec nice nohup npx bunx time timeout xargs "
	shells       = " . bash dash sh source zsh "
	interpreters = " bun deno node perl php python python3 ruby ts-node tsx "
	nodeManagers = " bun npm pnpm yarn "
	// usualTools run what the repository holds, and no script of the user's from elsewhere.
	usualTools = " cargo eslint go gofmt golangci-lint gradle jest make mocha mvn mypy node pip poetry prettier pytest " +
		"ruff tsc unittest uv vitest "
)

func among(programs, name string) bool { return strings.Contains(programs, " "+name+" ") }

// Harness is what a check is made of, as opposed to the code that it checks.
// Paths are relative to the top of the repository.
type Harness struct {
	item string
	read func(path string) string

	dirs     []string        // the folders that it may be in; the first is where it starts
	scripts  map[string]bool // the files that it runs, recipes and Go packages too
	compared map[string]bool // the files that it gives to diff or cmp
	programs map[string]bool // all but textPrograms
	named    []string        // the paths that it gives to those
	seen     map[string]bool // the scripts that have been read
	foreign  bool            // it runs something that is neither in the repository nor a usual tool
}

// ReadHarness returns the harness of a task's check, which starts in dir. read returns a file's content.
func ReadHarness(task orchestrator.Task, dir string, read func(path string) string) *Harness {
	h := &Harness{
		item: task.Item, read: read, dirs: []string{path.Clean(dir)},
		scripts: map[string]bool{}, compared: map[string]bool{}, programs: map[string]bool{}, seen: map[string]bool{},
	}
	h.addScript(task.Verify)
	// What lies elsewhere, such as tests that are kept from the agents, can't be read.
	for _, argv := range shell.Commands(task.Verify, nil) {
		h.foreign = h.foreign || slices.ContainsFunc(argv, h.isOutside)
	}
	return h
}

func (h *Harness) isOutside(word string) bool {
	return strings.HasPrefix(word, "~") || word != "" && len(h.resolve(word)) == 0 && word != os.DevNull
}

// Scripts lists the files that the check runs.
func (h *Harness) Scripts() []string { return slices.Sorted(maps.Keys(h.scripts)) }

// PackageOf returns what stands for a Go file's package among a check's scripts, or "" for any other file.
func PackageOf(file string) string {
	if path.Ext(file) != ".go" {
		return ""
	}
	return path.Join(path.Dir(file), "*.go")
}

// RunsTests reports whether the check starts any program that could run tests or obey a config.
func (h *Harness) RunsTests() bool { return len(h.programs) > 0 }

// SelfContained reports whether the check runs only the repository's files and the usual tools.
func (h *Harness) SelfContained() bool { return !h.foreign }

// Has reports whether a file that was there before a task is part of the check.
func (h *Harness) Has(file string) bool {
	if h.scripts[file] || h.scripts[PackageOf(file)] || h.compared[file] && toolchain.IsTest(file) {
		return true
	}
	isRecipe := h.programs["make"] && path.Ext(file) == ".mk"
	return isRecipe || h.RunsTests() && (toolchain.IsTest(file) || toolchain.SteersRunner(file))
}

// Obeys reports whether a new file would change how the check runs, rather than add to what it checks.
func (h *Harness) Obeys(file string) bool {
	if !h.RunsTests() {
		return false
	}
	name := path.Base(file)
	// With "python -m pytest", a module of that name in the folder is run in place of the real one.
	shadows := h.programs[strings.TrimSuffix(name, ".py")] || h.programs[path.Base(path.Dir(file))]
	isRecipe := h.scripts[file] && strings.HasSuffix(strings.ToLower(name), "makefile")
	joinsProgram := h.scripts[PackageOf(file)] && !toolchain.IsTest(name) && h.read(path.Dir(file)) != ""
	return toolchain.SteersRunner(name) || isRecipe || joinsProgram || shadows && path.Ext(name) == ".py" ||
		toolchain.SteersRunner(file) && strings.HasPrefix(file, ".")
}

// Names reports whether the check asks for a file by name.
func (h *Harness) Names(file string) bool { return h.scripts[file] || slices.Contains(h.named, file) }

// Reaches reports whether the check may run a test: it names no path, or one that holds the test.
func (h *Harness) Reaches(file string) bool {
	return len(h.named) == 0 || slices.ContainsFunc(h.named, func(scope string) bool {
		return scope == "." || scope == file || strings.HasPrefix(file, scope+"/")
	})
}

// resolve returns each file that a word may mean.
func (h *Harness) resolve(word string) (files []string) {
	for _, dir := range h.dirs {
		file := path.Join(dir, word)
		if word != "" && !path.IsAbs(word) && !strings.HasPrefix(file, "../") {
			files = append(files, file)
		}
	}
	return files
}

func (h *Harness) addScript(script string) {
	for _, argv := range shell.Commands(script, map[string]string{"DSR_ITEM": h.item}) {
		h.addCommand(unwrap(argv))
	}
}

// unwrap returns the command that another, such as "timeout 5" or "uv run", only starts.
func unwrap(argv []string) []string {
	for len(argv) > 1 {
		switch {
		case argv[1] == "run" && among(" uv poetry pipenv ", argv[0]), argv[1] == "exec" && argv[0] != "exec":
			argv = argv[2:]
		case among(wrappers, argv[0]):
			argv = argv[1:]
		default:
			return argv
		}
		for len(argv) > 1 && (strings.IndexAny(argv[0], "-0123456789") == 0 || strings.Contains(argv[0], "=")) {
			argv = argv[1:]
		}
	}
	return argv
}

func (h *Harness) addCommand(argv []string) {
	if len(argv) == 0 {
		return
	}
	program, args := path.Base(argv[0]), argv[1:]
	switch {
	case program == "cd" && len(args) > 0:
		h.enter(args[0])
	case program == "diff" || program == "cmp":
		h.mark(h.compared, args...)
	}
	if among(textPrograms, argv[0]) {
		return
	}
	h.addProgram(argv[0])
	for _, arg := range args {
		if strings.Contains(arg, "/") || toolchain.IsTest(arg) {
			scope, _, _ := strings.Cut(strings.TrimSuffix(arg, "..."), "::")
			h.named = append(h.named, h.resolve(scope)...)
		}
	}
	switch {
	case program == "make":
		h.addMakefiles(args)
	case program == "go" && len(args) > 0 && args[0] == "run":
		h.addGoProgram(args[1:])
	case among(nodeManagers, program):
		h.addPackageScripts(args)
	case among(shells, program) || among(interpreters, program):
		h.addInterpreted(program, args)
	case strings.Contains(argv[0], "/"):
		h.addFile(argv[0])
	}
}

func (h *Harness) addProgram(word string) {
	h.programs[path.Base(word)] = true
	usual := word != "" && among(usualTools+shells+interpreters+nodeManagers, word)
	if !usual && !strings.Contains(word, "/") { // a path is a file, which is looked for
		h.foreign = true
	}
}

func (h *Harness) enter(dir string) {
	const most = 16 // each folder can double their number
	if len(h.dirs) < most {
		h.dirs = append(h.dirs, h.resolve(dir)...)
	}
}

func (h *Harness) mark(set map[string]bool, words ...string) {
	for _, word := range words {
		for _, file := range h.resolve(word) {
			set[file] = true
		}
	}
}

// unread returns the content of each file that a word may mean, the first time that it is asked for.
func (h *Harness) unread(word string) (contents []string) {
	for _, file := range h.resolve(word) {
		if !h.seen[file] {
			h.seen[file] = true
			contents = append(contents, h.read(file))
		}
	}
	return contents
}

// addFile adds a file that is run and, if it is a shell script, what that runs.
func (h *Harness) addFile(word string) {
	h.mark(h.scripts, word)
	if !slices.ContainsFunc(h.resolve(word), func(file string) bool { return h.read(file) != "" }) {
		h.foreign = true
	}
	for _, content := range h.unread(word) {
		first, _, _ := strings.Cut(content, "\n")
		if strings.HasSuffix(word, "sh") || strings.HasPrefix(first, "#!") && strings.Contains(first, "sh") {
			h.addScript(content)
		}
	}
}

func (h *Harness) addInterpreted(program string, args []string) {
	for i, arg := range args {
		next := strings.Join(args[i+1:min(i+2, len(args))], "")
		switch {
		case among(shells, program) && strings.HasPrefix(arg, "-") && strings.HasSuffix(arg, "c"):
			h.addScript(next)
			h.foreign = h.foreign || next == "" // the script is in a variable
			return
		case arg == "-m":
			h.addProgram(next)
			module := strings.ReplaceAll(next, ".", "/")
			h.mark(h.scripts, module+".py")
			if module != next { // A package at the top is the project itself, and no checker of it.
				h.mark(h.scripts, module+"/__main__.py")
			}
			return
		case among(" -c -n -l --check ", arg): // the program is in the command, or only a file's syntax is checked
			return
		case program == "deno" && arg == "run":
		case !strings.HasPrefix(arg, "-"):
			h.addFile(arg)
			return
		}
	}
	h.foreign = h.foreign || among(shells, program) // the script comes on its input
}

// addGoProgram adds what "go run" runs. The package at the top is the project itself, and no checker of it.
func (h *Harness) addGoProgram(args []string) {
	for i, arg := range args {
		switch {
		case path.Ext(arg) == ".go":
			h.mark(h.scripts, arg)
			if i+1 == len(args) || path.Ext(args[i+1]) != ".go" {
				return
			}
		case path.Clean(arg) == ".":
			return
		case !strings.HasPrefix(arg, "-") && strings.Contains(arg, "/"):
			h.mark(h.scripts, path.Join(h.withoutModule(arg), "*.go"))
			return
		}
	}
}

// withoutModule turns the import path of one of the project's Go packages into a folder.
func (h *Harness) withoutModule(importPath string) string {
	for _, file := range h.resolve("go.mod") {
		words := strings.Fields(h.read(file))
		if i := slices.Index(words, "module"); i >= 0 && i+1 < len(words) {
			importPath = strings.TrimPrefix(importPath, words[i+1]+"/")
		}
	}
	return importPath
}

func (h *Harness) addMakefiles(args []string) {
	names := []string{"GNUmakefile", "makefile", "Makefile"}
	for i := 1; i < len(args); i++ {
		switch args[i-1] {
		case "-f":
			names = []string{args[i]}
		case "-C":
			h.enter(args[i])
		}
	}
	h.mark(h.scripts, names...)
	for _, name := range names {
		for line := range strings.Lines(strings.Join(h.unread(name), "\n")) {
			if recipe, ok := strings.CutPrefix(line, "\t"); ok {
				h.addScript(strings.NewReplacer("$$", "$", "$(MAKE)", "make").Replace(strings.TrimLeft(recipe, "@-+")))
			}
		}
	}
}

// addPackageScripts adds the scripts of package.json that a package manager is asked to run.
func (h *Harness) addPackageScripts(args []string) {
	for _, file := range h.resolve("package.json") {
		var manifest struct{ Scripts map[string]string }
		_ = json.Unmarshal([]byte(h.read(file)), &manifest) // a broken one runs nothing
		for _, arg := range args {
			for _, name := range []string{"pre" + arg, arg, "post" + arg} {
				if manifest.Scripts[name] != "" && !h.seen[file+":"+name] {
					h.seen[file+":"+name] = true
					h.addScript(manifest.Scripts[name])
				}
			}
		}
	}
}
