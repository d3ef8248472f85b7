package deps

import (
	"path"
	"slices"
	"strings"
)

var pythonLocks = []string{"uv.lock", "poetry.lock", "pdm.lock", "Pipfile", "Pipfile.lock"}

var pythonSettings = []string{".python-version", "pip.conf", "uv.toml", "poetry.toml"}

func pythonInputs(program string, args []string, project Project) ([]string, bool) {
	fromLock := slices.Concat(pythonLocks, pythonSettings, []string{"pyproject.toml"})
	tool := strings.TrimRight(program, "0123456789.")
	switch {
	case program == "." || program == "source":
		return nil, len(args) == 1 && strings.HasSuffix(args[0], "/bin/activate")
	case tool == "python" && len(args) > 1 && args[0] == "-m":
		return pythonInputs(args[1], args[2:], project)
	case tool == "venv", tool == "virtualenv":
		return pythonSettings, true
	case tool == "pip" && begins(args, "install"):
		return pipInputs(args[1:], project)
	case tool == "uv" && begins(args, "venv"):
		return fromLock, true
	case tool == "uv" && (begins(args, "pip", "install") || begins(args, "pip", "sync")):
		patterns, known := pipInputs(args[2:], project)
		return slices.Concat(fromLock, patterns), known
	case tool == "uv" && begins(args, "sync"):
		skipsProject := slices.Contains(args, "--no-install-project") || slices.Contains(args, "--no-install-workspace")
		return fromLock, skipsProject && !locksLocalCode(project)
	case tool == "poetry" && (begins(args, "install") || begins(args, "sync")):
		return fromLock, slices.Contains(args, "--no-root") && !locksLocalCode(project)
	}
	return nil, false
}

// locksLocalCode reports whether a package may be built from the project's files.
func locksLocalCode(project Project) bool {
	manifests, ok := project.named("pyproject.toml")
	return !ok || slices.ContainsFunc(manifests, func(manifest string) bool {
		bare := strings.ReplaceAll(manifest, " ", "")
		return strings.Contains(bare, "{path=") || strings.Contains(bare, ",path=") ||
			strings.Contains(bare, "workspace=true") || strings.Contains(bare, "file:")
	})
}

// pipInputs follows the requirement files that pip's arguments name, and those that they name in turn.
func pipInputs(args []string, project Project) ([]string, bool) {
	var files []string
	for len(args) > 0 {
		file, rest, known := nextPipArgument(args)
		if !known {
			return nil, false
		}
		args = rest
		if file == "" || slices.Contains(files, file) {
			continue
		}
		files = append(files, file)
		contents, ok := project.named(file)
		if !ok || len(contents) == 0 || path.Ext(file) == ".toml" {
			return nil, false
		}
		for _, content := range contents {
			args = slices.Concat(args, requirementWords(content))
		}
	}
	return slices.Concat(files, pythonSettings), true
}

// nextPipArgument takes one argument, and returns the name of the requirement file that it names, if any.
func nextPipArgument(args []string) (file string, rest []string, known bool) {
	arg, rest := args[0], args[1:]
	flag, value, joined := strings.Cut(arg, "=")
	switch flag {
	case "-r", "--requirement", "-c", "--constraint":
		if !joined && len(rest) > 0 {
			value, rest = rest[0], rest[1:]
		}
		return path.Base(value), rest, value != ""
	case "-q", "-qq", "--quiet", "-U", "--upgrade", "--pre", "--no-deps", "--no-cache-dir", "--require-hashes",
		"--hash", "--prefer-binary", "--only-binary", "--no-binary", "--disable-pip-version-check", "--no-input",
		"-i", "--index-url", "--extra-index-url", "--trusted-host", "--no-compile":
		return "", rest, true
	}
	if strings.HasSuffix(arg, ".txt") { // as "uv pip sync" takes it
		return path.Base(arg), rest, true
	}
	remote := strings.Contains(arg, "://") && !strings.Contains(arg, "file:")
	local := strings.ContainsAny(arg, "/$") || strings.HasPrefix(arg, ".") ||
		slices.Contains([]string{".whl", ".gz", ".zip"}, path.Ext(arg))
	return "", rest, remote || !local && !strings.HasPrefix(arg, "-")
}

// requirementWords returns a requirement file as the arguments that it stands for.
func requirementWords(content string) []string {
	if strings.Contains(content, "\x00") {
		return []string{"."} // UTF-16, which pip reads and this does not
	}
	var words []string
	for line := range strings.Lines(string(withoutBOM(content))) {
		line, _, _ = strings.Cut(line, "#")
		words = append(words, strings.Fields(line)...)
	}
	return words
}
