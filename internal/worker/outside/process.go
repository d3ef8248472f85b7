package outside

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"dsr/internal/fsutil"
	"dsr/internal/llm"
	"dsr/internal/sandbox"
	"dsr/internal/shell"
	"dsr/internal/text"
	"dsr/internal/worker/outside/driver"
)

// exitGrace is how long a program that has answered may take to save its session and exit.
const exitGrace = 5 * time.Second

// An event is one thing that a program did. One of its fields is set.
type event struct {
	step     *driver.Step
	call     *call
	exchange *exchange
	end      *ending
}

// An ending is how a prompt ended.
type ending struct {
	answer string
	err    error
}

// An inbox takes a program's events, in order, to the one goroutine that acts on them.
type inbox struct {
	events chan event
	closed <-chan struct{}
}

func (in inbox) post(e event) {
	select {
	case in.events <- e:
	case <-in.closed:
	}
}

// A process is a program that is working on one prompt.
type process struct {
	inbox  inbox
	server *server
	// output gets a value when the program has printed something.
	output chan struct{}
	stdin  *os.File
	kill   context.CancelFunc

	// exited is closed once the program and all that it started are gone. Then result and err are set.
	exited chan struct{}
	result sandbox.Result
	err    error
}

// A launch is all that it takes to start a program.
type launch struct {
	program *program
	job     driver.Job
	tools   []llm.Tool
	cell    *sandbox.Cell
	// folder is for this agent's own files.
	folder  string
	trusted bool
}

// start checks the program's version, and starts it on its prompt.
func (l launch) start(ctx context.Context) (*process, error) {
	if l.program.needsHome() {
		l.job.Home = filepath.Join(l.folder, "home")
	}
	for _, dir := range l.program.bounds(l.job.Home, l.trusted).Write { // once confined, it could not make them
		if !fsutil.Exists(dir) {
			if err := os.MkdirAll(dir, 0o700); err != nil {
				return nil, err
			}
		}
	}
	err := l.program.checkVersion(ctx, l.cell)
	if err != nil {
		return nil, err
	}

	open, kill := context.WithCancel(context.Background())
	p := &process{kill: kill, output: make(chan struct{}, 1), exited: make(chan struct{})}
	p.inbox = inbox{make(chan event, 256), open.Done()}
	p.server, err = startServer(l.tools, l.cell, !l.program.UsesLogin(), p.inbox)
	if err != nil {
		kill()
		return nil, err
	}
	if err := l.run(open, p); err != nil {
		kill()
		p.server.close()
		return nil, err
	}
	return p, nil
}

func (l launch) run(open context.Context, p *process) error {
	l.job.ToolsURL, l.job.Token, l.job.Listed = p.server.url()+"/mcp", p.server.token, p.server.listed
	if !l.program.UsesLogin() {
		l.job.RelayURL = p.server.url()
	}
	agent, err := l.describe(p.server)
	if err != nil {
		return err
	}
	var stdout *os.File
	agent.Stdin, p.stdin, err = os.Pipe()
	if err != nil {
		return err
	}
	stdout, agent.Stdout, err = os.Pipe()
	if err != nil {
		return errors.Join(err, agent.Stdin.Close(), p.stdin.Close())
	}
	go func() {
		defer close(p.exited)
		defer agent.Stdout.Close()
		defer agent.Stdin.Close()
		p.result, p.err = l.cell.RunAgent(open, agent)
	}()
	go func() {
		defer stdout.Close()
		report := func(step driver.Step) { p.inbox.post(event{step: &step}) }
		answer, err := l.program.driver.Converse(open, l.job, p.stdin, watchedReader{stdout, p.output}, report)
		p.inbox.post(event{end: &ending{answer, err}})
		_, _ = io.Copy(io.Discard, stdout) // so that a full pipe can't keep it from exiting
	}()
	return nil
}

// writes reports whether the program may change the workspace by itself, and not only with dsr's tools.
func (l launch) writes() bool {
	return l.job.MayWrite() && l.program.driver.Traits().OwnTools
}

// describe returns the program as the sandbox is to run it.
func (l launch) describe(s *server) (agent sandbox.Agent, err error) {
	agent.AgentBounds = l.program.bounds(l.job.Home, l.trusted)
	agent.WritesWorkspace = l.writes()
	agent.Hosts = append([]string{s.addr.String()}, l.program.hosts()...)
	agent.Script, agent.Env, err = l.program.command(l.job)
	if err != nil {
		return agent, err
	}
	if !l.program.driver.Traits().OwnTools {
		return agent, nil
	}
	bin := filepath.Join(l.folder, "bin")
	agent.Read = append(agent.Read, bin)
	agent.Env = append(agent.Env, "SHELL="+filepath.Join(bin, "bash"))
	agent.Script = "PATH=" + shell.Quote(bin) + ":$PATH " + agent.Script
	return agent, s.writeShell(bin)
}

// stop ends the program and all that it started, after giving it so long to exit by itself.
func (p *process) stop(grace time.Duration) {
	if grace > 0 {
		p.server.close()    // it must not wait for a request on the side
		_ = p.stdin.Close() // its driver may have closed it
		select {
		case <-p.exited:
		case <-time.After(grace):
		}
	}
	p.kill()
	<-p.exited
	_ = p.stdin.Close()
	p.server.close()
}

func describeExit(result sandbox.Result) string {
	how := fmt.Sprint("exit code ", result.ExitCode)
	if result.ExitCode > 128 {
		how = fmt.Sprint("killed by signal ", result.ExitCode-128)
	}
	lines := strings.Split(strings.TrimSpace(result.Output), "\n")
	said := text.Line(strings.Join(lines[max(len(lines)-3, 0):], " "), 400)
	return strings.TrimSuffix(how+": "+said, ": ")
}

// watchedReader shows that a program is alive, whatever it prints.
type watchedReader struct {
	io.Reader
	output chan<- struct{}
}

func (r watchedReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	select {
	case r.output <- struct{}{}:
	default:
	}
	return n, err
}
