package inputs

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A script reads one shell command line for the files that it looks at.
type script struct {
	recorder *Recorder
	dir      string // where its commands run, as far as it has been read
	// feeds says that the line passes the names that one command prints to another.
	feeds    bool
	searches bool
}

// A word is a command's argument.
type word struct {
	// text is what the command gets, and glob is the files that it names. A part
	// that only the running shell knows is * in the glob.
	text, glob string
	dynamic    bool
}

func (s *script) read(source string) {
	file, err := syntax.NewParser().Parse(strings.NewReader(source), "")
	if err != nil {
		s.recorder.everything()
		return
	}
	s.feeds = s.feeds || slices.ContainsFunc([]string{"xargs", "-exec", "$(", "`", "while "}, func(sign string) bool {
		return strings.Contains(source, sign)
	})
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.CallExpr:
			s.command(wordsOf(node.Args))
		case *syntax.WordIter:
			s.files(wordsOf(node.Items))
		case *syntax.Redirect:
			if node.Op == syntax.RdrIn {
				s.files([]word{wordOf(node.Word)})
			}
		}
		return true
	})
}

func (s *script) command(words []word) {
	if len(words) == 0 {
		return
	}
	args := words[1:]
	switch program := path.Base(words[0].text); program {
	case "echo", "printf", "mkdir", "touch", "tee", "true", "false", "pwd", "sleep", "export", "set", "exit":
	case "cd", "pushd":
		s.changeDir(args)
	case "xargs", "env", "time", "timeout", "nice", "command", "exec":
		s.command(wrapped(args))
	case "git":
		s.git(args)
	case "grep", "egrep", "fgrep", "rg", "ag", "ack":
		s.search(program, args)
	case "ls", "tree", "find", "fd":
		s.list(program, args)
	default:
		s.other(program, words)
	}
}

// wrapped returns the command that a program such as xargs runs.
func wrapped(args []word) []word {
	for i, arg := range args {
		if arg.text != "" && !strings.ContainsAny(arg.text[:1], "-{0123456789") && !strings.Contains(arg.text, "=") {
			return args[i:]
		}
	}
	return nil
}

func (s *script) changeDir(args []word) {
	if len(args) != 1 || args[0].dynamic || args[0].text == "-" {
		s.recorder.everything()
		return
	}
	s.dir, _ = s.recorder.locate(s.dir, args[0].glob)
}

func (s *script) git(args []word) {
	switch {
	case len(args) == 0:
	case args[0].text == "grep":
		s.search("grep", append([]word{{text: "-r"}}, args[1:]...))
	case args[0].text == "ls-files":
		s.list("tree", nil)
	default:
		s.files(args[1:])
	}
}

// other takes any other program to read the files and folders that it is given.
func (s *script) other(program string, words []word) {
	s.files(words)
	code := slices.IndexFunc(words, func(w word) bool { return w.text == "-c" || w.text == "-e" || w.text == "-" })
	switch strings.TrimRight(program, "0123456789.") {
	case "sh", "bash", "zsh":
		if code >= 0 && code+1 < len(words) {
			s.read(words[code+1].text)
		} else {
			s.add(Code, "**", "")
		}
	case "python", "node", "ruby":
		if code >= 0 || len(words) == 1 {
			s.add(Code, "**", "") // a program that the agent wrote may go anywhere
		}
	}
}

// files notes each word as a file, and as a folder, that is read.
func (s *script) files(words []word) {
	for _, w := range words {
		// Where a name is computed, what it is computed from is noted by itself.
		if w.text == "" || strings.HasPrefix(w.text, "-") || strings.Contains(w.text, "\n") {
			continue
		}
		glob := strings.TrimSuffix(w.glob, "/...") // Go's way to name a folder and all below it
		s.add(Content, glob, "")
		s.add(Code, path.Join(glob, "**", "*"), "")
	}
}

// add counts a name from both the first folder and the latest, as a cd may end with its subshell.
func (s *script) add(kind Kind, glob, pattern string) {
	s.recorder.add(kind, s.dir, glob, pattern)
	s.recorder.add(kind, s.recorder.dir, glob, pattern)
}

func (s *script) list(program string, args []word) {
	kind := Names
	if s.feeds {
		kind = Content
	}
	folders, globs := operands(args, ""), []string{"**/*"}
	switch {
	case program == "ls" && !hasFlag(args, 'R'):
		globs = []string{"*", "*/*"} // a new folder shows by its files
	case program == "find":
		folders, globs = findArguments(args)
	}
	if program == "fd" || len(folders) == 0 {
		folders = []word{{glob: "."}}
	}
	for _, folder := range folders {
		s.add(kind, folder.glob, "")
		for _, glob := range globs {
			s.add(kind, path.Join(folder.glob, glob), "")
		}
	}
}

// findArguments returns the folders that find is given, and globs that cover the files that it selects.
func findArguments(args []word) (folders []word, globs []string) {
	isTest := func(w word) bool { return strings.HasPrefix(w.text, "-") || w.text == "(" || w.text == "!" }
	tests := slices.IndexFunc(args, isTest)
	if tests < 0 {
		return args, []string{"**/*"}
	}
	for i, arg := range args {
		switch {
		case arg.text == "!" || arg.text == "-not" || arg.text == "-o" || arg.text == "-or":
			return args[:tests], []string{"**/*"}
		case arg.text == "-name" && i+1 < len(args) && !args[i+1].dynamic:
			globs = append(globs, "**/"+args[i+1].text)
		}
	}
	if globs == nil {
		globs = []string{"**/*"}
	}
	return args[:tests], globs
}

// valuedFlags are the flags of grep and its kin whose value is the next word.
const valuedFlags = "-A -B -C -e -f -g -m -t -T --regexp --glob --type --include --exclude --exclude-dir --max-count"

func (s *script) search(program string, args []word) {
	places := operands(args, valuedFlags)
	patterns := valuesOf(args, "-e", "--regexp")
	if patterns == nil && len(places) > 0 {
		patterns, places = places[:1], places[1:]
	}
	recursive := !strings.HasSuffix(program, "grep") || hasFlag(args, 'r') || hasFlag(args, 'R')
	if len(places) == 0 && (recursive || s.feeds) {
		places = []word{{glob: "."}}
	}
	s.searches = true
	kind, pattern := Matches, patternOf(program, args, patterns)
	if pattern == "" || hasFlag(args, 'v') || hasFlag(args, 'L') || hasFlag(args, 'f') {
		kind, pattern = Content, ""
	}
	for _, place := range places {
		s.add(kind, path.Join(place.glob, "**"), pattern)
	}
}

// patternOf returns a regular expression that matches at least what a search does, or "" if there is no telling.
func patternOf(program string, args, patterns []word) string {
	var alternatives []string
	for _, pattern := range patterns {
		switch {
		case pattern.dynamic:
			return ""
		case program == "fgrep" || hasFlag(args, 'F'):
			alternatives = append(alternatives, regexp.QuoteMeta(pattern.text))
		case program == "grep" && !hasFlag(args, 'E') && !hasFlag(args, 'P'):
			alternatives = append(alternatives, fromBasic(pattern.text))
		default:
			alternatives = append(alternatives, pattern.text)
		}
	}
	if alternatives == nil {
		return ""
	}
	return "(?i)" + strings.NewReplacer(`\<`, `\b`, `\>`, `\b`).Replace(strings.Join(alternatives, "|"))
}

// fromBasic translates grep's basic syntax, in which a backslash is what makes some characters special.
func fromBasic(pattern string) string {
	pairs := []string{`\\`, `\\`}
	for _, c := range strings.Split("()|+?{}", "") {
		pairs = append(pairs, `\`+c, c, c, `\`+c)
	}
	return strings.NewReplacer(pairs...).Replace(pattern)
}

// operands returns the words that are neither flags nor the values of the named flags.
func operands(args []word, valued string) []word {
	var found []word
	for i, arg := range args {
		isValue := i > 0 && slices.Contains(strings.Fields(valued), args[i-1].text)
		if !isValue && !strings.HasPrefix(arg.text, "-") {
			found = append(found, arg)
		}
	}
	return found
}

func valuesOf(args []word, flags ...string) []word {
	var values []word
	for i := 1; i < len(args); i++ {
		if slices.Contains(flags, args[i-1].text) {
			values = append(values, args[i])
		}
	}
	return values
}

// hasFlag reports whether a one-letter flag is given, alone or among others.
func hasFlag(args []word, letter rune) bool {
	return slices.ContainsFunc(args, func(arg word) bool {
		short := strings.HasPrefix(arg.text, "-") && !strings.HasPrefix(arg.text, "--")
		return short && strings.ContainsRune(arg.text, letter)
	})
}

func wordsOf(nodes []*syntax.Word) []word {
	words := make([]word, len(nodes))
	for i, node := range nodes {
		words[i] = wordOf(node)
	}
	return words
}

func wordOf(node *syntax.Word) word {
	var w word
	w.add(node.Parts, false)
	return w
}

func (w *word) add(parts []syntax.WordPart, quoted bool) {
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.SglQuoted:
			w.text, w.glob = w.text+part.Value, w.glob+literal(part.Value)
		case *syntax.DblQuoted:
			w.add(part.Parts, true)
		case *syntax.Lit:
			w.text += part.Value
			if quoted {
				w.glob += literal(part.Value)
			} else {
				w.glob += part.Value
			}
		default:
			w.glob, w.dynamic = w.glob+"*", true
		}
	}
}
