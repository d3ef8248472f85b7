package secret

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"dsr/internal/secret/gitconfig"
)

// The search for files of secrets is part of start-up, so it stays near the top.
const searchDepth, searchFolders = 2, 100

// inShellFiles returns the secrets that the start-up files of shells export.
func inShellFiles(home string) (found []string) {
	for name := range strings.FieldsSeq(".bashrc .bash_profile .profile .zshrc .zshenv .zprofile") {
		found = append(found, inAssignments(gitconfig.ReadSmall(filepath.Join(home, name)))...)
	}
	return found
}

// inFilesNear returns the secrets in the settings and key files of top and the folders nearest to it.
// Folders that are named for such files come first, and are searched deeper.
func inFilesNear(top string) (found []string) {
	type folder struct {
		path  string
		depth int
	}
	likely, others := []folder{{top, 0}}, []folder(nil)
	for range searchFolders {
		if len(likely) == 0 {
			if len(others) == 0 {
				break
			}
			likely, others = []folder{others[0]}, others[1:]
		}
		dir := likely[0]
		likely = likely[1:]
		entries, _ := os.ReadDir(dir.path) // what can't be read can't leak
		for _, entry := range entries {
			switch name := entry.Name(); {
			case !entry.IsDir():
				found = append(found, inFile(dir.path, name)...)
			case isSettingsFolder(name):
				likely = append(likely, folder{filepath.Join(dir.path, name), 0})
			case dir.depth < searchDepth && name[0] != '.' && name != "node_modules":
				others = append(others, folder{filepath.Join(dir.path, name), dir.depth + 1})
			}
		}
	}
	return found
}

func isSettingsFolder(name string) bool {
	switch strings.TrimPrefix(name, ".") {
	case "terraform", "infra", "infrastructure", "deploy", "envs", "environments", "secrets", "certs", "keys":
		return name != ".terraform" // which holds downloads
	}
	return false
}

// inFile returns the secrets in a file, if its name says that it may hold some. It leaves out examples and
// tests' files, whose values are made up and stand in the code too.
func inFile(dir, name string) []string {
	extension := filepath.Ext(strings.TrimSuffix(name, ".json"))
	isSettings := extension == ".env" || extension == ".tfvars" || strings.HasPrefix(name, ".env")
	isKey := extension == ".pem" || extension == ".key" || extension == ".p8" ||
		extension == "" && strings.HasPrefix(name, "id_")
	if !isSettings && !isKey || isMadeUp(name) {
		return nil
	}
	text := gitconfig.ReadSmall(filepath.Join(dir, name))
	var found []string
	for _, s := range privateKeyLines(text) {
		found = append(found, text[s.start:s.end])
	}
	if isSettings {
		found = append(found, inAssignments(text)...)
	}
	return found
}

func isMadeUp(name string) bool {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !unicode.IsLetter(r) })
	return slices.ContainsFunc(words, func(word string) bool {
		switch word {
		case "example", "sample", "template", "dist", "default", "defaults", "test", "tests", "testing", "ci":
			return true
		}
		return false
	})
}

// inAssignments returns the secrets in lines of the form NAME=VALUE or "NAME": VALUE. It takes only
// single words, so that a stranger's checkout can't have a line of its code masked.
func inAssignments(text string) (found []string) {
	for line := range strings.Lines(text) {
		name, value, _ := strings.Cut(line, "=")
		if key, rest, ok := strings.Cut(line, `":`); ok && len(key) < len(name) {
			name, value = key, rest
		}
		name = strings.ToUpper(strings.TrimSpace(name))
		if containsAny(name, "PUBLIC_", "VITE_", "REACT_APP_") { // these go to browsers
			continue
		}
		for _, word := range spellings(strings.TrimSpace(value)) {
			found = append(found, heldBy(name, word)...)
		}
	}
	return slices.DeleteFunc(found, func(inURL string) bool {
		return strings.HasPrefix(inURL, "${") || strings.ContainsFunc(inURL, unicode.IsSpace)
	})
}

// spellings returns the first word of an assignment's value, as written and as a program would read it.
// A value that refers to another variable has none.
func spellings(value string) []string {
	word := value
	if end := strings.IndexFunc(value, unicode.IsSpace); end >= 0 {
		word = value[:end]
	}
	if word == "" {
		return nil
	}
	quote := word[:1]
	if quote == `"` || quote == "'" {
		word = strings.TrimSuffix(strings.TrimRight(word[1:], ",;"), quote)
	}
	switch {
	case strings.HasPrefix(word, "$") && quote != "'":
		return nil
	case quote == `"` && strings.Contains(word, `\`):
		return []string{word, strings.NewReplacer(`\"`, `"`, `\\`, `\`, `\$`, `$`).Replace(word)}
	}
	return []string{word}
}
