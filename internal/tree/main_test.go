package tree

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"dsr/internal/fsutil"
)

// hostVariable names the kind of host that the tests imitate, when they run themselves again.
const hostVariable = "TREE_TEST_HOST"

func TestMain(m *testing.M) {
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if strings.HasPrefix(name, "GIT_") || strings.HasPrefix(name, "XDG_") || name == "GOCACHE" {
			_ = os.Unsetenv(name)
		}
	}
	home, err := os.MkdirTemp("", "home")
	if err != nil {
		panic(err)
	}
	defer fsutil.Discard(home)
	_ = os.Mkdir(filepath.Join(home, ".cache"), 0o700)
	_ = os.Setenv("HOME", home)
	_ = os.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	m.Run()
}
