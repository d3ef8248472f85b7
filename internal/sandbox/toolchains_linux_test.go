package sandbox

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"dsr/internal/testenv"
)

// startWithLoopback passes the flag that this host's notice asks for, if any.
func (w *world) startWithLoopback() *Cell {
	if cell := w.start(Options{}); w.sandbox.host.namespaces {
		return cell
	}
	return w.start(Options{AllowLoopback: true})
}

func TestConfinedPython(t *testing.T) {
	testenv.Need(t, "python3")
	w := newWorld(t)
	w.put(w.root+"/work.py", `
import multiprocessing, os, pty, socket, tempfile
if __name__ == "__main__":
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map(abs, [-1]) == [1]
    master, slave = pty.openpty()
    os.write(slave, b"x")
    assert os.read(master, 1) == b"x"
    tempfile.TemporaryFile().write(b"x")
    server = socket.create_server(("127.0.0.1", 0))
    socket.create_connection(("localhost", server.getsockname()[1]))
`)
	w.passes(w.startWithLoopback(), "python3 work.py")
	if cell := w.start(Options{}); !w.sandbox.host.namespaces {
		w.fails(cell, "python3 work.py", "--allow-loopback")
	}
}

func TestToolchainGo(t *testing.T) {
	cache, err := exec.Command(testenv.Need(t, "go"), "env", "GOCACHE").Output()
	must(t, err)
	w := newWorld(t)
	t.Setenv("GOCACHE", strings.TrimSpace(string(cache))) // or the standard library would be built anew
	t.Setenv("GOFLAGS", "")
	w.put(w.root+"/go.mod", "module m\n")
	w.put(w.root+"/m_test.go", `package m
import ("net/http"; "net/http/httptest"; "testing")
func Test(t *testing.T) {
	t.TempDir()
	if _, err := http.Get(httptest.NewServer(nil).URL); err != nil { t.Fatal(err) }
}`)
	w.git("init", "-q")
	w.giveAway()
	w.passes(w.startWithLoopback(), "go test -vet=off . && git status && git diff && echo >>go.mod")
}

// giveAway makes the workspace another user's, as in a CI container.
func (w *world) giveAway() {
	if os.Geteuid() == 0 {
		giveAway := func(path string, _ fs.DirEntry, _ error) error { return os.Lchown(path, 54321, 54321) }
		must(w, filepath.WalkDir(w.root, giveAway))
	}
}

func TestToolchainNode(t *testing.T) {
	testenv.Need(t, "npm")
	w := newWorld(t)
	w.put(w.root+"/package.json", `{"scripts": {"test": "node serve.js"}}`)
	w.put(w.root+"/serve.js", `const s = require("http").createServer((_, r) => r.end()).listen(0, () =>
		require("http").get("http://127.0.0.1:" + s.address().port, () => process.exit(0)))`)
	w.passes(w.startWithLoopback(), "npm test")
	if cell := w.start(Options{}); !w.sandbox.host.namespaces {
		w.fails(cell, "npm test", "--allow-loopback")
	}
}

func TestToolchainsWithoutNamespaces(t *testing.T) {
	if testing.Short() {
		t.Skip("runs the tests again")
	}
	out, err := (machine{abi: 4, forbidden: "namespaces"}).command(t, "-test.run=^TestToolchain[A-Z]").CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}
