package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"

	"dsr/internal/journal"
	"dsr/internal/report"
	"dsr/internal/scripted"
	"dsr/internal/testenv"
	"dsr/internal/testenv/combined"
	"dsr/orchestrator"
)

const (
	asMain    = "DSR_TEST_AS_MAIN"
	waitLimit = 6 * time.Minute
)

// suite holds what the tests share: a folder, a server and a build of dsr.
var suite struct {
	dir     string
	started sync.Once
	server  *server
	built   sync.Once
}

func TestMain(m *testing.M) {
	combined.ServeAgent()
	if os.Getenv(asMain) != "" {
		main()
	}
	var err error
	suite.dir, err = os.MkdirTemp("", "dsr-temporal")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(suite.dir) //nolint:errcheck // only litter is at stake
	m.Run()
	if suite.server != nil {
		suite.server.stop()
	}
}

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func await(t testing.TB, what string, done func() bool) {
	t.Helper()
	deadline := time.Now().Add(waitLimit)
	for tick := time.Tick(20 * time.Millisecond); !done(); <-tick {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}

// server is a real Temporal server on loopback.
type server struct {
	address string
	args    []string
	client  client.Client
	cmd     *exec.Cmd
	kill    context.CancelFunc
	done    chan struct{}
}

func newServer(t testing.TB, args ...string) *server {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	ok(t, err)
	s := &server{address: listener.Addr().String()}
	ok(t, listener.Close())
	host, port, _ := net.SplitHostPort(s.address)
	s.args = append([]string{testenv.Need(t, "temporal"), "server", "start-dev", "--headless", "--ip", host, "--port",
		port}, args...)
	s.start(t)
	return s
}

func (s *server) start(t testing.TB) {
	wanted, kill := context.WithCancel(context.Background())
	s.kill, s.done = kill, make(chan struct{})
	s.cmd = exec.CommandContext(wanted, s.args[0], s.args[1:]...)
	s.cmd.Env = []string{"HOME=" + suite.dir}
	var output bytes.Buffer
	s.cmd.Stdout, s.cmd.Stderr = &output, &output
	ok(t, s.cmd.Start())
	go func() {
		defer close(s.done)
		// Every test that uses the server now fails, and only its own words tell why.
		if err := s.cmd.Wait(); wanted.Err() == nil {
			fmt.Printf("the Temporal server ended by itself (%v):\n%s\n", err, output.Bytes()[max(output.Len()-8000, 0):])
		}
	}()
	await(t, "Temporal", func() bool {
		c, err := client.Dial(client.Options{HostPort: s.address,
			Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler))})
		if err != nil {
			return false
		}
		_, err = c.DescribeTaskQueue(context.Background(), "dsr", enums.TASK_QUEUE_TYPE_WORKFLOW)
		if err != nil {
			c.Close()
		}
		s.client = c
		return err == nil
	})
}

func (s *server) stop() {
	s.client.Close()
	s.kill()
	<-s.done
}

// sharedServer asks for a new execution after a few events, so that small runs continue as new too.
func sharedServer(t testing.TB) *server {
	testenv.Need(t, "temporal")
	suite.started.Do(func() {
		suite.server = newServer(t, "--dynamic-config-value", "limit.historyCount.suggestContinueAsNew=50")
	})
	return suite.server
}

// histories returns those of a run's executions, in order.
func (s *server) histories(t testing.TB, run string) (all []*history.History) {
	read := func(execution string) *history.History {
		var h history.History
		events := s.client.GetWorkflowHistory(t.Context(), run, execution, false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
		for events.HasNext() {
			event, err := events.Next()
			ok(t, err)
			h.Events = append(h.Events, event)
		}
		return &h
	}
	for next := read("").Events[0].GetWorkflowExecutionStartedEventAttributes().GetFirstExecutionRunId(); next != ""; {
		h := read(next)
		all = append(all, h)
		next = h.Events[len(h.Events)-1].GetWorkflowExecutionContinuedAsNewEventAttributes().GetNewExecutionRunId()
	}
	return all
}

// cluster is a fleet with a queue, a bare remote and a scripted model of its own. Each
// machine has a home with a clone in it, and shares nothing else.
type cluster struct {
	testing.TB
	server     *server
	model      *scripted.Server
	dir, queue string
}

func newCluster(t testing.TB, s *server, script, tasks string) *cluster {
	parsed, err := scripted.Parse([]byte(script))
	ok(t, err)
	r := &cluster{TB: t, server: s, model: scripted.Start(parsed), dir: t.TempDir(), queue: journal.NewID()}
	t.Cleanup(r.model.Close)
	ok(t, os.WriteFile(r.path("tasks.yaml"), []byte(tasks), 0o600))
	r.sh("", `git init -q --bare -b main remote.git; git init -q -b main seed; cd seed; mkdir sub; touch list.txt sub/keep
		git add .; git -c user.name=dsr -c user.email=dsr@example.invalid commit -qm start; git push -q ../remote.git main`)
	return r
}

func (r *cluster) path(parts ...string) string { return filepath.Join(r.dir, filepath.Join(parts...)) }

// command returns one that runs in a machine's clone, or for "" in the cluster's folder.
func (r *cluster) command(machine, program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = r.dir
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + r.path(machine), "GIT_CONFIG_NOSYSTEM=1", asMain + "=1",
		"TEMPORAL_ADDRESS=" + r.server.address,
	}
	if machine == "" {
		return cmd
	}
	cmd.Dir = r.path(machine, "clone")
	if _, err := os.Stat(cmd.Dir); err != nil {
		r.sh("", "git clone -q remote.git "+machine+"/clone")
		ok(r, scripted.WriteConfig(r.path(machine, ".config"), strings.TrimSuffix(r.model.URL(""), "/")))
	}
	if machine != "submitter" && machine != "keyless" {
		cmd.Env = append(cmd.Env, "DEEPSEEK_API_KEY="+scripted.Key("deepseek"))
	}
	return cmd
}

func (r *cluster) sh(machine, script string) string {
	r.Helper()
	return strings.TrimSpace(r.start(r.command(machine, "sh", "-ec", script)).exits(0).stdout.String())
}

// process is a program under way.
type process struct {
	testing.TB
	cmd    *exec.Cmd
	stdout bytes.Buffer
	log    string
	done   chan struct{}
}

func (r *cluster) start(cmd *exec.Cmd) *process {
	stderr, err := os.CreateTemp(r.dir, "stderr")
	ok(r, err)
	defer stderr.Close()
	p := &process{TB: r.TB, cmd: cmd, log: stderr.Name(), done: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = &p.stdout, stderr
	ok(r, cmd.Start())
	go func() {
		defer close(p.done)
		_ = cmd.Wait() // exits reads the code
	}()
	r.Cleanup(func() {
		p.kill()
		if strings.Contains(p.stderr(), "DATA RACE") {
			r.Fail()
		}
		if stderr := p.stderr(); r.Failed() && stderr != "" {
			r.Logf("%q in %s:\n%s", cmd.Args[1:], cmd.Dir, stderr[max(len(stderr)-8000, 0):])
		}
	})
	return p
}

func (p *process) stderr() string {
	data, _ := os.ReadFile(p.log)
	return string(data)
}

func (p *process) signal(signal syscall.Signal) *process {
	ok(p, p.cmd.Process.Signal(signal))
	return p
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // it may have ended
	<-p.done
}

func (p *process) exits(code int) *process {
	p.Helper()
	select {
	case <-p.done:
	case <-time.After(waitLimit):
		p.Fatalf("%q hangs", p.cmd.Args[1:])
	}
	if got := p.cmd.ProcessState.ExitCode(); got != code {
		p.Fatalf("%q exited with %d, not %d", p.cmd.Args[1:], got, code)
	}
	return p
}

func (p *process) says(words string) *process {
	p.Helper()
	if !strings.Contains(p.stderr(), words) {
		p.Errorf("%q did not say %q", p.cmd.Args[1:], words)
	}
	return p
}

func (p *process) result() (result report.Result) {
	p.Helper()
	ok(p, json.Unmarshal(p.stdout.Bytes(), &result))
	return result
}

func (r *cluster) dsrTemporal() string {
	self, err := os.Executable()
	ok(r, err)
	return self
}

func (r *cluster) temporal(machine string, args ...string) *process {
	return r.start(r.command(machine, r.dsrTemporal(), args...))
}

func (r *cluster) worker(machine string, args ...string) *process {
	p := r.temporal(machine, append([]string{"worker", "--queue", r.queue}, args...)...)
	await(r, machine, func() bool {
		select {
		case <-p.done:
			r.Fatalf("%s ended", machine)
		default:
		}
		return strings.Contains(p.stderr(), "serving")
	})
	return p
}

func (r *cluster) submit(args ...string) *process {
	return r.temporal("submitter",
		append([]string{"batch", r.path("tasks.yaml"), "--json", "--queue", r.queue}, args...)...)
}

func (r *cluster) dsr(machine string, args ...string) *process {
	return r.start(r.command(machine, r.buildDsr(), args...))
}

// resume goes on with the submitter's latest run on its own machine.
func (r *cluster) resume(args ...string) *process {
	cmd := r.command("submitter", r.buildDsr(), append([]string{"resume", "--json"}, args...)...)
	cmd.Env = append(cmd.Env, "DEEPSEEK_API_KEY="+scripted.Key("deepseek"))
	return r.start(cmd)
}

func (r *cluster) buildDsr() string {
	program := filepath.Join(suite.dir, "dsr")
	suite.built.Do(func() {
		if out, err := exec.Command("go", "build", "-o", program, "dsr/cmd/dsr").CombinedOutput(); err != nil {
			r.Fatal(errors.Join(err, errors.New(string(out))))
		}
	})
	return program
}

// asked counts the requests for one turn of the conversations that match.
func (r *cluster) asked(match string, turn int) int {
	return len(slices.DeleteFunc(r.model.Requests(),
		func(q *scripted.Request) bool { return q.Match != match || q.Turn() != turn }))
}

func (r *cluster) awaitRequest(match string, turn, times int) {
	r.Helper()
	await(r, fmt.Sprintf("turn %d of %q", turn, match), func() bool { return r.asked(match, turn) >= times })
}

func (r *cluster) latestRun(machine string) (run journal.Run, found bool) {
	runs, err := journal.Store{Dir: r.path(machine, ".local", "state", "dsr")}.Runs()
	ok(r, err)
	if len(runs) == 0 {
		return run, false
	}
	return runs[0], true
}

// events returns the journal of the latest run on a machine, as far as it goes.
func (r *cluster) events(machine string) (events []orchestrator.Event) {
	if run, found := r.latestRun(machine); found {
		_, _ = run.Read(0, func(e orchestrator.Event) { events = append(events, e) }) // it may not exist yet
	}
	return events
}

// checkBranch requires that a passed run left the given tree, one commit for each task,
// a whole journal and nothing on the remote.
func (r *cluster) checkBranch(machine string, result report.Result, tree string) {
	r.Helper()
	if got := r.sh(machine, "git rev-parse "+result.Branch+"^{tree}"); got != tree {
		r.Errorf("the tree is not that of a local run:\n%s", r.sh(machine, "git diff HEAD "+result.Branch))
	}
	merged := strings.Fields(r.sh(machine, "git log --format='%(trailers:key=Dsr-Task,valueonly)' HEAD.."+result.Branch))
	var tasks []string
	for _, task := range result.Tasks {
		tasks = append(tasks, task.ID)
	}
	slices.Sort(merged)
	if !slices.Equal(merged, slices.Sorted(slices.Values(tasks))) {
		r.Errorf("merged %v, not each of %v once", merged, tasks)
	}
	for i, e := range r.events(machine) {
		if e.Seq != i+1 {
			r.Fatalf("event %d has the number %d", i+1, e.Seq)
		}
	}
	if refs := r.sh("", "git -C remote.git for-each-ref refs/dsr"); refs != "" {
		r.Errorf("left on the remote:\n%s", refs)
	}
}

// many returns a task file with n tasks, which manyScript does.
func many(n int, fields string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = strconv.Itoa(i)
	}
	return fmt.Sprintf("- {prompt: 'make file {{item}}', each: [%s], %s}\n", strings.Join(items, ","), fields)
}

const manyScript = `
conversations:
  - match: make file
    turns:
      - calls: [{bash: {command: 'id=$(od -An -N8 -tx1 /dev/urandom | tr -d " ");
          mkdir -p ${id%??????????????}; echo $id > ${id%??????????????}/$id'}}]
      - text: Done.
`
