package mcpclient

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"dsr/internal/fault"
	"dsr/internal/proc"
)

const (
	maxMessage = 16 << 20
	maxStderr  = 1 << 10
)

// process is a server on standard input and output.
type process struct {
	cmd    *exec.Cmd
	server *proc.Server
	stdout *io.PipeReader
	stderr tail
}

func startProcess(opts Options) (link, error) {
	cmd := exec.Command(opts.Config.Command, opts.Config.Args...)
	stdout, output := io.Pipe()
	p := &process{cmd: cmd, stdout: stdout}
	cmd.Dir, cmd.Env = opts.Dir, environ(opts)
	cmd.Stdout, cmd.Stderr = output, &p.stderr
	cmd.WaitDelay = 200 * time.Millisecond // A descendant may hold the output open.
	var err error
	p.server, err = proc.StartServer(cmd)
	if err != nil {
		return nil, fault.Errorf("can't start: %w", err).WithHint("check mcpServers.%s.command", opts.Name)
	}
	go func() {
		<-p.server.Exited()
		_ = output.Close()
	}()
	return p, nil
}

func (p *process) transport() mcp.Transport {
	return &mcp.IOTransport{Reader: newMessages(p.stdout), Writer: p.server.Stdin, MaxLineLength: -1}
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
	case <-p.server.Exited():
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
	p.server.Stop()
	hangUp()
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
