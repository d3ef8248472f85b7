package toolrouter

import (
	"os"
	"slices"
	"strings"
	"testing"

	"dsr/internal/testenv"
)

// TestNeedsFindTheirTools ranks the tools of real servers. With -v it prints the
// rates that the manual quotes.
func TestNeedsFindTheirTools(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"everything", "filesystem", "memory"} {
		testenv.Need(t, "mcp-server-"+name)
	}
	router := newWorld(t, `
mcpServers:
  everything: {command: mcp-server-everything}
  filesystem: {command: mcp-server-filesystem, args: [.]}
  memory: {command: mcp-server-memory}`).router
	for _, half := range []string{"tuning", "held-back"} {
		t.Run(half, func(t *testing.T) {
			data, err := os.ReadFile("testdata/needs-" + half + ".tsv")
			if err != nil {
				t.Fatal(err)
			}
			var needs, first, topThree int
			for line := range strings.Lines(string(data)) {
				need, right, ok := strings.Cut(strings.TrimSpace(line), "\t")
				if !ok {
					continue
				}
				var found []string
				for _, item := range router.Search(t.Context(), need, 3) {
					found = append(found, strings.TrimPrefix(item.Name, namePrefix(item.Server)))
				}
				rank := slices.IndexFunc(found, func(name string) bool { return slices.Contains(strings.Split(right, ","), name) })
				needs++
				if rank >= 0 {
					topThree++
				}
				if rank == 0 {
					first++
				} else if half == "tuning" {
					t.Logf("%q wants %s and finds %v", need, right, found)
				}
			}
			t.Logf("of %d needs, %d find a right tool first and %d in the top three", needs, first, topThree)
			// The held-back needs are for measuring: a failing test would get the search fitted to them.
			if half == "tuning" && topThree*10 < needs*9 {
				t.Error("that is under 90%")
			}
		})
	}
}
