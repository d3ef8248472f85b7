package main

// TestScripts runs testdata/script/*.txtar through the real command line. Run one with
//
//	go test ./cmd/dsr -run TestScripts/NAME
//
// A script starts in $WORK, where its files are. $HOME is $WORK/home, so the user
// config is $USER_CONFIG and runs are kept in $STATE. Keep the project that dsr
// works on in repo/, beside them. No key is set, and HTTPS goes to a proxy that
// refuses it. $PROJECT is the top of this checkout.
//
// Besides testscript's own commands (`exec dsr ...`), there are:
//
//	repo [DIR]            Commit all of DIR (default repo) to a new repository, and cd there.
//	model FILE            Serve the script $WORK/FILE (see package scripted), with only
//	                      ${WORK} expanded. Point every provider at it in the
//	                      user config, and set DEEPSEEK_API_KEY. $MODEL_URL/PROVIDER is a base
//	                      URL, and sk-scripted-key-for-PROVIDER its key.
//	userconfig FILE       Merge $WORK/FILE into the user config, with variables expanded.
//	exits CODE PROG ARGS  Like exec, and require that exit code.
//	[!] json FILE PATH VALUE
//	                      Compare part of a JSON document (FILE may be stdout) with VALUE: a
//	                      bare string, or JSON. Paths are gjson's: tasks.0.files, tasks.#,
//	                      tasks.#.id, tasks.#(id=="a").status, and ..#.kind for JSON Lines.
//	                      Quote a path that has a #, which would begin a comment.
//	requests N [REGEXP]   Require N requests so far, or N whose line in $LOG matches.
//	await N               Wait until the model has had N requests.
//	await FILE [REGEXP]   Wait until FILE exists, and matches.
//	release NAME          Let the turns with `hold: NAME` go, as creating $WORK/NAME does.
//	signal NAME           Send INT, TERM, HUP or KILL to the last `exec ... &`.
//	exited CODE           After `signal` and `wait`, require that command's exit code.
//	websites              Answer plain HTTP for any host, as $HTTP_PROXY. $WORK/visits lists the URLs.
//	need PROG             Skip without PROG, or fail if DSR_TEST_ALL is set.
//
// forge_test.go, sites_test.go and examples_test.go describe a few more.
//
// A slow script begins with `[!all] skip`, and runs only if DSR_TEST_ALL is set.
//
// $LOG has a line for each request, and is printed when a script fails:
//
//	1 provider=deepseek model=deepseek-flash effort=low turn=1 match="typo" tools=read,edit status=200
//
// In $REQUESTS, N.json is the body of request N, and N.txt is that line followed by
// the parts of the request, each after a label: tools, system, user, reasoning,
// assistant, call or tool (a result). last.txt is the latest and all.txt all of them.

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v4"
	"golang.org/x/sys/unix"

	"dsr/internal/forge/forgetest"
	"dsr/internal/scripted"
	"dsr/internal/testenv"
	"dsr/internal/testenv/combined"
)

func TestMain(m *testing.M) {
	combined.ServeAgent()
	testscript.Main(m, map[string]func(){"dsr": main})
}

func TestScripts(t *testing.T) { testscript.Run(t, scriptParams(t)) }

func scriptParams(t *testing.T) testscript.Params {
	proxy := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(proxy.Close)
	goEnv, err := exec.Command("go", "env", "GOCACHE", "GOMODCACHE").Output()
	if err != nil {
		t.Fatal(err)
	}
	goCache, modCache, _ := strings.Cut(strings.TrimSpace(string(goEnv)), "\n")
	return testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			env.Vars = append(
				env.Vars,
				"GOCACHE="+goCache,
				"GOMODCACHE="+modCache,
				"GOTOOLCHAIN=local",
				"HTTPS_PROXY="+proxy.URL,
				"PROJECT="+testenv.Root(),
				"DSR_TEST_NODE_MODULES="+os.Getenv("DSR_TEST_NODE_MODULES"),
			)
			return setUpWorld(env)
		},
		Condition: func(name string) (bool, error) {
			if name != "all" {
				return false, errors.New("unknown condition")
			}
			return os.Getenv("DSR_TEST_ALL") != "", nil
		},
		Cmds: scriptCommands(),
	}
}

func scriptCommands() map[string]func(*testscript.TestScript, bool, []string) {
	return map[string]func(*testscript.TestScript, bool, []string){
		"sites":      command(0, (*world).sites),
		"repo":       command(0, (*world).repo),
		"model":      command(1, (*world).model),
		"userconfig": command(1, (*world).userConfig),
		"exits":      command(2, (*world).exits),
		"requests":   command(1, (*world).requests),
		"await":      command(1, (*world).await),
		"release":    command(1, (*world).release),
		"signal":     command(1, (*world).signal),
		"exited":     command(1, (*world).exited),
		"need":       command(1, (*world).need),
		"websites":   command(0, (*world).websites),
		"json":       compareJSON,
		"forge":      command(1, (*world).forge),
		"block":      command(3, (*world).block),
		"field":      command(2, (*world).field),
		"files":      command(1, (*world).files),
	}
}

// world is the state of one script.
type world struct {
	*testscript.TestScript
	t         testscript.T
	server    *scripted.Server
	host      forgetest.Host
	signalled *exec.Cmd
}

type worldKey struct{}

func setUpWorld(env *testscript.Env) error {
	home, requests := filepath.Join(env.WorkDir, "home"), filepath.Join(env.WorkDir, "requests")
	env.Vars = append(
		env.Vars,
		"HOME="+home,
		"GIT_CONFIG_NOSYSTEM=1",
		"GIT_CEILING_DIRECTORIES="+filepath.Dir(env.WorkDir),
		"USER_CONFIG="+home+"/.config/dsr/config.yaml",
		"STATE="+home+"/.local/state/dsr",
		"REQUESTS="+requests,
		"LOG="+requests+"/log",
	)
	env.Values[worldKey{}] = &world{t: env.T()}
	return errors.Join(os.MkdirAll(home, 0o700), os.MkdirAll(requests, 0o700))
}

// command adapts a method that takes at least minArgs arguments and can't be negated.
func command(minArgs int, run func(*world, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated || len(args) < minArgs {
			ts.Fatalf("bad usage; see the top of script_test.go")
		}
		w := ts.Value(worldKey{}).(*world)
		w.TestScript = ts
		run(w, args)
	}
}

// inWork resolves a name from $WORK, wherever the script has gone since.
func (w *world) inWork(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(w.Getenv("WORK"), name)
}

func (w *world) number(arg string) int {
	n, err := strconv.Atoi(arg)
	w.Check(err)
	return n
}

func (w *world) pattern(args []string) *regexp.Regexp {
	re, err := regexp.Compile("(?m)" + strings.Join(args, " "))
	w.Check(err)
	return re
}

func (w *world) repo(args []string) {
	dir := w.inWork(append(args, "repo")[0])
	w.Check(os.MkdirAll(dir, 0o777))
	w.Check(w.Chdir(dir))
	w.Check(w.Exec("git", "init", "-q", "-b", "main"))
	w.Check(w.Exec("git", "add", "-A"))
	w.Check(
		w.Exec(
			"git",
			"-c",
			"user.name=test",
			"-c",
			"user.email=test@example.com",
			"commit",
			"-q",
			"--allow-empty",
			"-m",
			"Start",
		),
	)
}

func (w *world) model(args []string) {
	script, err := scripted.Parse([]byte(strings.ReplaceAll(w.ReadFile(w.inWork(args[0])), "${WORK}", w.Getenv("WORK"))))
	w.Check(err)
	dir := w.Getenv("REQUESTS")
	w.Check(resetRequests(dir))
	server := scripted.Start(script)
	w.server = server
	server.Dir = w.Getenv("WORK")
	server.Observe = func(r *scripted.Request) {
		if err := recordRequest(dir, r); err != nil {
			w.t.Log(err)
		}
	}
	w.Defer(func() {
		server.Close()
		if t, ok := w.t.(interface{ Failed() bool }); ok && t.Failed() {
			w.t.Log("requests:")
			for _, r := range server.Requests() {
				w.t.Log(r.Summary())
			}
		}
	})
	url := strings.TrimSuffix(server.URL(""), "/")
	w.Setenv("MODEL_URL", url)
	w.Setenv("DEEPSEEK_API_KEY", scripted.Key("deepseek"))
	scratch := w.inWork(".model")
	w.Check(scripted.WriteConfig(scratch, url))
	w.userConfig([]string{filepath.Join(scratch, "dsr", "config.yaml")})
}

func (w *world) userConfig(args []string) {
	path := w.Getenv("USER_CONFIG")
	config, more := map[string]any{}, map[string]any{}
	if old, err := os.ReadFile(path); err == nil {
		w.Check(yaml.Unmarshal(old, &config))
	}
	w.Check(yaml.Unmarshal([]byte(os.Expand(w.ReadFile(w.inWork(args[0])), w.Getenv)), &more))
	merge(config, more)
	merged, err := yaml.Marshal(config)
	w.Check(err)
	w.Check(os.MkdirAll(filepath.Dir(path), 0o700))
	w.Check(os.WriteFile(path, merged, 0o600))
}

func merge(into, from map[string]any) {
	for key, value := range from {
		old, oldIsMap := into[key].(map[string]any)
		if more, ok := value.(map[string]any); ok && oldIsMap {
			merge(old, more)
		} else {
			into[key] = value
		}
	}
}

func (w *world) exits(args []string) {
	code, err := 0, w.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exit.ExitCode(), nil
	}
	w.Check(err)
	if code != w.number(args[0]) {
		w.Fatalf("exit code %d, want %s", code, args[0])
	}
}

func (w *world) requests(args []string) {
	count, re := 0, w.pattern(args[1:])
	for line := range strings.Lines(w.ReadFile(w.Getenv("LOG"))) {
		if re.MatchString(line) {
			count++
		}
	}
	if count != w.number(args[0]) {
		w.Fatalf("%d requests, want %s", count, args[0])
	}
}

func (w *world) await(args []string) {
	file, re := w.MkAbs(args[0]), w.pattern(args[1:])
	if n, err := strconv.Atoi(args[0]); err == nil {
		file, re = w.Getenv("LOG"), w.pattern([]string{fmt.Sprintf("^%d ", n)})
	}
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if text, err := os.ReadFile(file); err == nil && re.Match(text) {
			return
		}
	}
	w.Fatalf("gave up after a minute")
}

func (w *world) release(args []string) { w.server.Release(args[0]) }

func (w *world) signal(args []string) {
	running := w.BackgroundCmds()
	if len(running) == 0 {
		w.Fatalf("no command runs in the background")
	}
	w.signalled = running[len(running)-1]
	w.Check(w.signalled.Process.Signal(unix.SignalNum("SIG" + args[0])))
}

func (w *world) exited(args []string) {
	if w.signalled == nil || w.signalled.ProcessState == nil {
		w.Fatalf("use signal and wait first")
	}
	status := w.signalled.ProcessState.Sys().(syscall.WaitStatus)
	if code := status.ExitStatus(); code != w.number(args[0]) {
		w.Fatalf("%v, want exit code %s", w.signalled.ProcessState, args[0])
	}
}

func (w *world) need(args []string) {
	if _, err := exec.LookPath(args[0]); err != nil && os.Getenv("DSR_TEST_ALL") != "" {
		w.Fatalf("%v", err)
	} else if err != nil {
		w.t.Skip(err)
	}
}

func compareJSON(ts *testscript.TestScript, negated bool, args []string) {
	if len(args) != 3 {
		ts.Fatalf("usage: json FILE PATH VALUE")
	}
	document, path, want := ts.ReadFile(args[0]), args[1], args[2]
	if !strings.HasPrefix(path, "..") && !gjson.Valid(document) {
		ts.Fatalf("%s is not one JSON document", args[0])
	}
	got := gjson.Get(document, path)
	if !got.Exists() && !negated {
		ts.Fatalf("%s has no %s", args[0], path)
	}
	if equal := got.Exists() && equalJSON(got, want); equal == negated {
		ts.Fatalf("%s is %s", path, got.Raw)
	}
}

func equalJSON(got gjson.Result, want string) bool {
	switch got.Type {
	case gjson.String:
		return got.Str == want
	case gjson.Number:
		n, err := strconv.ParseFloat(want, 64)
		return err == nil && math.Abs(got.Num-n) < 1e-9
	}
	var a, b bytes.Buffer
	return json.Compact(&a, []byte(got.Raw)) == nil && json.Compact(&b, []byte(want)) == nil && a.String() == b.String()
}
