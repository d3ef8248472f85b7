// Package mcpclient keeps one connection to each MCP server, for all agents.
//
// Start with [New], which starts nothing. A [Server] connects when it is first
// asked for its tools, and no process of its outlives [Server.Close] or dsr.
package mcpclient

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"dsr/internal/config"
	"dsr/internal/fault"
	"dsr/internal/secret"
	"dsr/internal/text"
	"dsr/internal/tools"
)

const (
	defaultStartTimeout = 30 * time.Second
	defaultCallTimeout  = 2 * time.Minute
	pingTimeout         = 10 * time.Second
	// maxLosses is how often a server may die, with no answered call between,
	// before it is left dead.
	maxLosses = 3
	maxError  = 2 << 10
)

var errClosed = errors.New("closed the connection")

// State says how a server is doing.
type State string

// The states.
const (
	Idle        State = "idle"
	Starting    State = "starting"
	Ready       State = "ready"
	Failed      State = "failed"
	NeedsSignIn State = "needs sign-in"
)

// Tool is a tool as its server describes it.
type Tool struct {
	Name, Title, Description string
	Schema                   json.RawMessage
	ReadOnly                 bool
}

// Options describe a server.
type Options struct {
	Name   string
	Config config.MCPServer
	// Dir is where a program runs.
	Dir string
	// KeyVars name the variables that hold providers' keys, which it won't inherit.
	KeyVars []string
	// Warn is told of each failure once.
	Warn func(error)
}

// Server is an MCP server. It is safe for concurrent use.
type Server struct {
	opts     Options
	secrets  []string
	invalid  error
	programs programs

	// life ends at Close. Connecting and listing run under it, not under a
	// caller's context, since other agents wait for the same work.
	life    context.Context
	end     context.CancelFunc
	workers sync.WaitGroup

	mu     sync.Mutex
	conn   *conn
	busy   chan struct{} // non-nil while connecting or listing
	stale  bool          // the list of tools has changed
	tools  []Tool
	losses int
	err    error // why there is no connection
	gaveUp bool
}

// New returns an idle server, with the variables in its settings expanded.
func New(opts Options) *Server {
	s := &Server{opts: opts}
	s.opts.Config, s.secrets, s.invalid = expandConfig(opts.Config)
	s.opts.Config.StartTimeout = cmp.Or(opts.Config.StartTimeout, defaultStartTimeout)
	s.opts.Config.CallTimeout = cmp.Or(opts.Config.CallTimeout, defaultCallTimeout)
	s.programs = programsOf(s.opts.Config, opts.Dir)
	if s.programs.importsPython() {
		// Its own bytecode would pass for an agent's change at the next start.
		s.opts.Config.Env["PYTHONDONTWRITEBYTECODE"] = "1"
	}
	s.life, s.end = context.WithCancel(context.Background())
	return s
}

// Secrets returns the values in the server's settings that should be masked.
func (s *Server) Secrets() []string { return s.secrets }

// State returns how the server is doing and, if badly, why.
func (s *Server) State() (State, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.conn != nil:
		return Ready, nil
	case s.busy != nil:
		return Starting, nil
	case errors.Is(s.err, errSignIn):
		return NeedsSignIn, s.err
	case s.err != nil:
		return Failed, s.err
	}
	return Idle, nil
}

// Tools returns the server's tools, starting it if it never ran. A server that
// has died keeps its last list. The slice is shared, and is replaced only when
// the list is fetched again.
func (s *Server) Tools(ctx context.Context) ([]Tool, error) {
	s.mu.Lock()
	list, lost := s.tools, s.conn == nil && s.losses > 0
	s.mu.Unlock()
	if lost {
		return list, nil
	}
	_, err := s.ready(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.tools, err
}

// Call runs a tool. A server that has died is started again, but the call that
// it died in is never repeated.
func (s *Server) Call(ctx context.Context, tool string, arguments json.RawMessage) tools.Result {
	c, err := s.ready(ctx)
	if err != nil {
		return tools.Failf("%s", fault.Text(err))
	}
	limit := s.opts.Config.CallTimeout
	late := fmt.Errorf("no answer in %v (its callTimeout); the call may still take effect", limit)
	calling, cancel := context.WithTimeoutCause(ctx, limit, late)
	defer cancel()
	result, err := c.call(calling, tool, arguments)
	again := false
	if errors.Is(err, late) && c.hangs(ctx, min(limit, pingTimeout)) {
		again = s.lose(c, errors.New("hung, and was stopped"))
		c.close()
	} else if c.brokenBy(err) {
		again = s.lose(c, errClosed)
	}
	if again {
		return tools.Failf("%s\nThe next call will connect to it again.", fault.Text(s.describe(err)))
	}
	if err != nil {
		return tools.Failf("%s", fault.Text(s.describe(err)))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.conn == c && s.losses > 0 {
		s.losses = 0
		result.Text = "[The server had stopped and was started again. What it held only in memory is gone.]\n" + result.Text
	}
	return result
}

// Close stops the server and everything that it started.
func (s *Server) Close() {
	s.mu.Lock()
	s.end()
	s.mu.Unlock()
	s.workers.Wait()
}

// ready returns a connection whose list of tools is up to date. It waits for
// one update at most, so a server whose list never settles holds no one up.
func (s *Server) ready(ctx context.Context) (*conn, error) {
	s.mu.Lock()
	if s.busy == nil && (s.conn == nil || s.stale) && !s.gaveUp && s.life.Err() == nil {
		c := s.conn
		s.busy, s.stale = make(chan struct{}), false
		s.workers.Go(func() { s.update(c) })
	}
	busy := s.busy
	s.mu.Unlock()
	if busy != nil {
		select {
		case <-busy:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.conn == nil {
		return nil, cmp.Or(s.err, s.describe(errors.New("stopped")))
	}
	return s.conn, nil
}

// update lists the tools over c, or over a new connection if c is nil.
func (s *Server) update(c *conn) {
	limit := s.opts.Config.StartTimeout
	ctx, cancel := context.WithTimeoutCause(s.life, limit, fault.Errorf("no answer in %v", limit).
		WithHint("raise mcpServers.%s.startTimeout if it is just slow", s.opts.Name))
	defer cancel()
	var list []Tool
	var err error
	fresh := c == nil
	if fresh {
		c, list, err = s.connect(ctx)
	} else {
		list, err = c.list(ctx)
	}
	if err != nil {
		err = s.describe(err)
		s.warn(err)
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case err == nil && fresh:
		s.conn, s.tools, s.err = c, list, nil
		s.workers.Go(func() { s.watch(c) })
	case err == nil:
		s.tools = list
	case fresh:
		s.err, s.gaveUp = err, true
	}
	close(s.busy)
	s.busy = nil
}

func (s *Server) connect(ctx context.Context) (*conn, []Tool, error) {
	if err := cmp.Or(s.invalid, s.programs.unchanged()); err != nil {
		return nil, nil, err
	}
	c, err := dial(ctx, s.opts, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.stale = true
	})
	var list []Tool
	if err == nil {
		list, err = c.list(ctx)
	}
	if err != nil {
		s.workers.Go(c.close)
	}
	return c, list, err
}

// watch closes c once it breaks or the server is closed.
func (s *Server) watch(c *conn) {
	select {
	case <-c.ended:
		s.lose(c, errClosed)
	case <-s.life.Done():
	}
	c.close()
}

// lose forgets a broken connection, and reports whether a call may make another.
func (s *Server) lose(c *conn, cause error) bool {
	err := s.describe(c.link.explain(cause))
	s.mu.Lock()
	current := s.conn == c
	if current {
		s.losses++
		s.conn, s.err, s.gaveUp = nil, err, s.losses >= maxLosses
	}
	again := !s.gaveUp && s.life.Err() == nil
	s.mu.Unlock()
	if current {
		s.warn(err)
	}
	return again
}

func (s *Server) warn(err error) {
	if s.life.Err() == nil {
		s.opts.Warn(err)
	}
}

// describe names the server in an error, and keeps its secrets out.
func (s *Server) describe(err error) error {
	message := text.Clip(secret.NewMasker(s.secrets...).Mask(text.Plain(err.Error())), maxError)
	return &failure{fmt.Sprintf("MCP server %q: %s", s.opts.Name, message), err}
}

type failure struct {
	message string
	cause   error
}

func (f *failure) Error() string { return f.message }
func (f *failure) Unwrap() error { return f.cause }
