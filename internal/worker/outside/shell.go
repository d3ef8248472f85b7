package outside

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"dsr/internal/fsutil"
	"dsr/internal/shell"
	"dsr/internal/toolname"
)

//go:embed shell.sh
var standInShell string

// writeShell puts into dir a bash that hands its commands to the server.
func (s *server) writeShell(dir string) error {
	bash, err := exec.LookPath("bash")
	if err != nil {
		return fmt.Errorf("an ACP agent's commands need bash: %w", err)
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	fill := strings.NewReplacer("{{bash}}", bash, "{{port}}", strconv.Itoa(s.addr.Port), "{{token}}", s.token)
	return os.WriteFile(filepath.Join(dir, "bash"), []byte(fill.Replace(standInShell)), 0o700)
}

// serveShell takes a line with the stand-in shell's working folder, one with its temp folder, and its command.
func (s *server) serveShell(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	dir, rest, _ := strings.Cut(string(body), "\n")
	temp, command, _ := strings.Cut(rest, "\n")
	command = s.moveScratch(command, temp)
	if dir != s.cell.Dir() {
		command = "cd " + shell.Quote(dir) + " || exit\n" + command
	}
	arguments, _ := json.Marshal(map[string]string{"command": command}) // it can't fail
	result, err := s.ask(r.Context(), toolname.Bash, string(arguments))
	if err != nil || result.Failed {
		w.WriteHeader(http.StatusUnprocessableEntity)
	}
	_, _ = io.WriteString(w, result.Text+"\n") // the agent may have stopped waiting
}

// moveScratch has a command make in its own temp folder the files that it would make in the agent's, which
// it can't write. Gemini CLI wraps every command in one that notes its jobs there.
func (s *server) moveScratch(command, temp string) string {
	paths, err := regexp.Compile(regexp.QuoteMeta(temp) + `/[\w./-]+`)
	if err != nil || len(temp) < len("/tmp/x") {
		return command
	}
	return paths.ReplaceAllStringFunc(command, func(path string) string {
		moved, err := s.cell.Resolve("$TMPDIR/agent"+strings.ReplaceAll(path[len(temp):], "/", "-"), true)
		if err != nil || fsutil.Exists(path) {
			return path
		}
		return moved
	})
}

// quote returns a word as a shell reads it.
