package mcpclient

import (
	"bufio"
	"bytes"
	"cmp"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"dsr/internal/fault"
)

const (
	maxMessage = 16 << 20
	maxStderr  = 1 << 10
)

//go:embed watchdog.sh
var watchdogScript string

// process is a server on standard input and output.
type process struct {
	cmd    *exec.Cmd
	stdin  *os.File
	stdout *io.PipeReader
	stderr tail
	// exited is closed once the server has exited.
	exited chan struct{}
	// stop has the watchdog end the server and its descendants, and waits.
	stop func()
}

func startProcess(opts Options) (link, error) {
	cmd := exec.Command(opts.Config.Command, opts.Config.Args...)
	cmd.Dir, cmd.Env = opts.Dir, environ(opts)
	input, stdin, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer input.Close()
	watchdog := exec.Command("/bin/sh", "-c", watchdogScript, "dsr-mcp-watchdog")
	watchdog.Dir, watchdog.Env = "/", []string{"PATH=/usr/bin:/bin:/run/current-system/sw/bin"}
	watchdog.ExtraFiles, watchdog.SysProcAttr = []*os.File{stdin}, &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := watchdog.StdinPipe()
	if err == nil {
		err = watchdog.Start()
	}
	if err != nil {
		return nil, errors.Join(err, stdin.Close())
	}

	p := &process{cmd: cmd, stdin: stdin, exited: make(chan struct{})}
	p.stop = sync.OnceFunc(func() {
		// The watchdog ends by killing its own group, so no error here is news.
		_, _, _ = stdin.Close(), lifeline.Close(), watchdog.Wait()
	})
	var output *io.PipeWriter
	p.stdout, output = io.Pipe()
	cmd.Stdin, cmd.Stdout, cmd.Stderr = input, output, &p.stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: watchdog.Process.Pid}
	cmd.WaitDelay = 200 * time.Millisecond // A descendant may hold the output open.
	if err := cmd.Start(); err != nil {
		p.stop()
		return nil, fault.Errorf("can't start: %w", err).WithHint("check mcpServers.%s.command", opts.Name)
	}
	fmt.Fprintln(lifeline, cmd.Process.Pid)
	go func() {
		_ = cmd.Wait() // explain reads the status.
		close(p.exited)
		_ = output.Close()
		p.stop()
	}()
	return p, nil
}

func (p *process) transport() mcp.Transport {
	return &mcp.IOTransport{Reader: newMessages(p.stdout), Writer: p.stdin, MaxLineLength: -1}
}

func (p *process) explain(err error) error {
	if errors.Is(err, bufio.ErrTooLong) {
		return fmt.Errorf("sent a message larger than the limit of %d MiB", maxMessage>>20)
	}
	if _, answered := errors.AsType[*jsonrpc.Error](err); answered {
		return err
	}
	// A write fails a moment before the exit is known.
	select {
	case <-p.exited:
	case <-time.After(p.cmd.WaitDelay * 2):
		return err
	}
	if said := p.stderr.String(); said != "" {
		return fmt.Errorf("stopped (%v), having written:\n%s", p.cmd.ProcessState, said)
	}
	return fmt.Errorf("stopped (%v)", p.cmd.ProcessState)
}

func (p *process) close(hangUp func()) {
	_ = p.stdout.Close()
	p.stop()
	hangUp()
}

// messages passes on the lines that are JSON-RPC, and drops the banners and
// logs that many servers print between them.
type messages struct {
	io.Closer
	lines *bufio.Scanner
	rest  []byte
}

func newMessages(r io.ReadCloser) *messages {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxMessage)
	return &messages{Closer: r, lines: lines}
}

func (m *messages) Read(p []byte) (int, error) {
	for len(m.rest) == 0 {
		if !m.lines.Scan() {
			return 0, cmp.Or(m.lines.Err(), io.EOF)
		}
		var message struct {
			Version string `json:"jsonrpc"`
		}
		if line := bytes.TrimSpace(m.lines.Bytes()); json.Unmarshal(line, &message) == nil && message.Version != "" {
			m.rest = append(slices.Clip(line), '\n')
		}
	}
	n := copy(p, m.rest)
	m.rest = m.rest[n:]
	return n, nil
}

// tail keeps the last whole lines of what is written to it.
type tail struct {
	mu   sync.Mutex
	data []byte
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data = append(t.data, p...)
	if extra := len(t.data) - maxStderr; extra > 0 {
		// Half a line could hold half a secret, which masking would miss.
		_, rest, _ := bytes.Cut(t.data[extra:], []byte("\n"))
		t.data = append(t.data[:0], rest...)
	}
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.TrimSpace(string(t.data))
}
