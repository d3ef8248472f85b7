package forgetest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/tidwall/gjson"

	"dsr/internal/forge"
)

const giteaPassword = "password-of-every-account"

// giteaConfig takes a folder and a port. It turns off all that would reach beyond loopback.
const giteaConfig = `WORK_PATH = %[1]s
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %[2]d
ROOT_URL = http://127.0.0.1:%[2]d/
LOCAL_ROOT_URL = http://127.0.0.1:%[2]d/
DISABLE_SSH = true
OFFLINE_MODE = true
LFS_START_SERVER = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 60000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[oauth2]
ENABLED = false
[api]
MAX_RESPONSE_ITEMS = 4
[cron.update_checker]
ENABLED = false
[queue]
TYPE = channel
[indexer]
ISSUE_INDEXER_TYPE = db
[log]
LEVEL = Error
`

// gitea is a running Gitea.
type gitea struct {
	t        T
	dir, url string
}

func startGitea(t T) Host {
	dir, err := os.MkdirTemp("", "gitea")
	check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	check(t, listener.Close())
	g := &gitea{t: t, dir: dir, url: "http://" + listener.Addr().String()}
	g.install(listener.Addr().(*net.TCPAddr).Port)

	g.run("migrate")
	for _, user := range []string{Owner, Writer, Stranger} {
		g.run("admin", "user", "create", "--username", user, "--password", giteaPassword,
			"--email", user+"@example.com", "--must-change-password=false")
	}
	server := g.command("web")
	check(t, server.Start())
	t.Cleanup(func() {
		_ = syscall.Kill(-server.Process.Pid, syscall.SIGKILL)
		_ = server.Wait()
	})
	g.call(Owner, "POST", "/user/repos", object{"name": formerName, "default_branch": "main"})
	g.call(Owner, "PATCH", "/repos/"+Owner+"/"+formerName, object{"name": "shop"})
	g.call(Owner, "PUT", giteaRepo+"/collaborators/"+Writer, object{"permission": "write"})
	return Host{
		Site:  forge.Site{Kind: forge.Gitea, URL: g.url, Repo: Owner + "/shop"},
		Token: g.token("write"), ReadToken: g.token("read"), People: g,
	}
}

// Gitea does not run as root, so under root it runs as nobody, from a copy that nobody can reach.
const nobody = 65534

func (g *gitea) install(port int) {
	program, err := exec.LookPath("gitea")
	check(g.t, err)
	check(g.t, exec.Command("cp", program, g.dir).Run())
	config := filepath.Join(g.dir, "app.ini")
	check(g.t, os.WriteFile(config, fmt.Appendf(nil, giteaConfig, g.dir, port), 0o600))
	if os.Geteuid() == 0 {
		check(g.t, exec.Command("chown", "-R", fmt.Sprint(nobody), g.dir).Run())
	}
}

func (g *gitea) command(args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(g.dir, "gitea"), append(args, "--config", filepath.Join(g.dir, "app.ini"))...)
	cmd.Dir = g.dir
	cmd.Env = []string{"HOME=" + g.dir, "PATH=" + os.Getenv("PATH")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if os.Geteuid() == 0 {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	return cmd
}

func (g *gitea) run(args ...string) {
	out, err := g.command(args...).CombinedOutput()
	if err != nil {
		g.t.Fatal(fmt.Sprintf("gitea %s: %v\n%s", args[0], err, out))
	}
}

// call waits while the server is starting, or has yet to learn that a pull request can be merged.
func (g *gitea) call(user, method, path string, body any) gjson.Result {
	payload, err := json.Marshal(body)
	check(g.t, err)
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(100 * time.Millisecond) {
		request, err := http.NewRequest(method, g.url+"/api/v1"+path, bytes.NewReader(payload))
		check(g.t, err)
		request.SetBasicAuth(user, giteaPassword)
		request.Header.Set("Content-Type", "application/json")
		response, err := http.DefaultClient.Do(request)
		notReady := err != nil || response.StatusCode == http.StatusMethodNotAllowed
		var answer []byte
		if err == nil {
			answer, err = io.ReadAll(response.Body)
			check(g.t, response.Body.Close())
		}
		if notReady && time.Now().Before(deadline) {
			continue
		}
		check(g.t, err)
		if response.StatusCode >= http.StatusMultipleChoices {
			g.t.Fatal(fmt.Sprintf("%s %s: %s %s", method, path, response.Status, answer))
		}
		return gjson.ParseBytes(answer)
	}
}

func (g *gitea) token(level string) string {
	scopes := []string{level + ":repository", level + ":issue"}
	return g.call(Owner, "POST", "/users/"+Owner+"/tokens", object{"name": level, "scopes": scopes}).Get("sha1").Str
}

const giteaRepo = "/repos/" + Owner + "/shop"

func giteaPull(number int) string { return fmt.Sprintf("%s/pulls/%d", giteaRepo, number) }

func (g *gitea) Comment(user string, pull int, body string) {
	g.call(user, "POST", fmt.Sprintf("%s/issues/%d/comments", giteaRepo, pull), object{"body": body})
}

func (g *gitea) CommentOnLine(user string, pull int, path string, line int, body string) {
	comments := []object{{"path": path, "new_position": line, "body": body}}
	g.call(user, "POST", giteaPull(pull)+"/reviews", object{"event": "COMMENT", "comments": comments})
}

func (g *gitea) Approve(user string, pull int, body string) {
	g.call(user, "POST", giteaPull(pull)+"/reviews", object{"event": "APPROVED", "body": body})
}

func (g *gitea) FailJob(pull int, name, log string) {
	head := g.call(Owner, "GET", giteaPull(pull), nil).Get("head.sha").Str
	g.call(Owner, "POST", giteaRepo+"/statuses/"+head, object{"state": "failure", "context": name, "description": log})
}

func (g *gitea) Merge(pull int) {
	g.call(Owner, "POST", giteaPull(pull)+"/merge", object{"Do": "squash", "delete_branch_after_merge": true})
}
