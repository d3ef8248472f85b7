package toolrouter

import (
	"encoding/json"
	"fmt"
	"os"
	"testing"

	"dsr/internal/testenv"
)

func TestAnAgentInAWorktreeLeavesTheCheckoutAlone(t *testing.T) {
	testenv.Need(t, "mcp-server-filesystem")
	elsewhere := t.TempDir()
	w := newWorld(t, fmt.Sprintf("mcpServers: {s: {command: mcp-server-filesystem, args: [., %q]}}", elsewhere))
	w.write(w.dir+"/a.txt", "mine")
	run := func(inWorktree bool, name, path string, want ...string) {
		t.Helper()
		opts := only("mcp__s__" + name)
		opts.InWorktree = inWorktree
		tool := w.agent(opts).Tools(t.Context())[0]
		wantText(t, tool.Run(t.Context(), json.RawMessage(fmt.Sprintf(`{"path":%q,"content":"theirs"}`, path))).Text, want...)
	}
	run(true, "write_file", "a.txt", "would change the user's checkout")
	run(true, "write_file", w.dir+"/a.txt", "would change the user's checkout")
	run(true, "read_text_file", "a.txt", "lacks the changes in your worktree", "mine")
	run(true, "write_file", elsewhere+"/b.txt", "!checkout")
	run(false, "write_file", "a.txt", "!checkout")
	for _, path := range []string{w.dir + "/a.txt", elsewhere + "/b.txt"} {
		if data, err := os.ReadFile(path); string(data) != "theirs" {
			t.Errorf("%s holds %q, %v", path, data, err)
		}
	}
}
