package deps

import (
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// IsManifest reports whether a file names packages that only an install brings
// in. Those of Go and Cargo are not among them, as each build reads them anew.
func IsManifest(file string) bool {
	name := path.Base(file)
	if path.Ext(name) == ".txt" {
		return strings.Contains(name, "requirements") || strings.HasPrefix(name, "constraints") ||
			path.Base(path.Dir(file)) == "requirements"
	}
	others := []string{"package.json", "pyproject.toml", "setup.py", "setup.cfg", "composer.json", "composer.lock"}
	return slices.Contains(slices.Concat(nodeLocks, pythonLocks, others), name)
}

// ChangesPackages reports whether an edit of a manifest may call for other
// packages. A file that is missing on one side is "" there.
func ChangesPackages(file, before, after string) bool {
	if before == after {
		return false
	}
	switch path.Base(file) {
	case "package.json":
		return differ(parsePackageJSON, before, after)
	case "pyproject.toml":
		return differ(parsePyproject, before, after)
	case "setup.py", "setup.cfg":
		return strings.Contains(before+after, "_require")
	}
	return !slices.Equal(requirementWords(before), requirementWords(after)) || strings.Contains(after, "\x00")
}

func differ[T any](parse func(string) (T, error), before, after string) bool {
	old, oldErr := parse(before)
	now, nowErr := parse(after)
	return oldErr != nil || nowErr != nil || !reflect.DeepEqual(old, now)
}

// pyproject holds the parts of a pyproject.toml that decide what is installed.
type pyproject struct {
	Project struct {
		Dependencies any
		Optional     any `toml:"optional-dependencies"`
	}
	Groups any `toml:"dependency-groups"`
	Tool   struct {
		Poetry struct {
			Dependencies, Group any
			Dev                 any `toml:"dev-dependencies"`
		}
		Uv, Pdm any
	}
}

func parsePyproject(manifest string) (parsed pyproject, err error) {
	err = toml.Unmarshal(withoutBOM(manifest), &parsed)
	return parsed, err
}
