package sandbox

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"dsr/internal/fsutil"
)

// An Agent is an outside agent's own program, as opposed to the commands that it asks for.
type Agent struct {
	Script string
	// Env is its whole environment, but for the variables that name its temp folder and dsr's proxy.
	Env []string
	// Hosts are all that it can reach, whatever commands may.
	Hosts []string
	AgentBounds

	// Stdin and Stdout are set together. Then Tee and [Result.Output] get only stderr.
	Stdin, Stdout *os.File
	Tee           io.Writer
}

// AgentBounds say how an agent's files differ from those of a read-only command.
type AgentBounds struct {
	WritesWorkspace bool
	// Write and Read are open to it, even if they are hidden from commands. One of Read that lies in one of
	// Write can't be changed or, if it is missing, made as anything but an empty folder.
	Write, Read []string
	// HideInWorkspace holds names to hide, in the working folder and each above it in the workspace.
	HideInWorkspace []string
}

// streams are a command's stdin and stdout, where those are not the usual.
type streams struct{ stdin, stdout *os.File }

// RunAgent runs an agent beside the cell's commands: it sees the same workspace, from a sandbox of its own.
// Neither can reach the other's processes or loopback. Nothing that the agent started outlives the call.
func (c *Cell) RunAgent(ctx context.Context, a Agent) (Result, error) {
	s, err := c.sandbox.forAgent()
	if err != nil {
		return Result{}, err
	}
	area := c.area
	area.Env, area.ReadOnly = nil, false // the layout takes away what it may not write
	cell, err := s.Open(area)
	if err != nil {
		return Result{}, errors.Join(err, s.Close())
	}
	usual := cell.layout
	cell.layout = sync.OnceValue(func() *layout { return a.narrow(*usual(), cell) })
	cmd := Command{Script: a.Script, Env: a.Env, Hosts: a.Hosts, Tee: a.Tee, streams: streams{a.Stdin, a.Stdout}}
	if s.opts.Off {
		cmd.Env = slices.Concat(proxyEnv(), a.Env)
	}
	result, err := cell.Run(ctx, cmd)
	return result, errors.Join(err, s.Close())
}

// forAgent returns a sandbox like s, less all that the user has opened to commands.
func (s *Sandbox) forAgent() (*Sandbox, error) {
	opts := Options{Off: s.opts.Off, agent: true}
	h, err := s.host.with(opts)
	if err != nil {
		return nil, err
	}
	usual := s.shared()
	common := &shared{shell: usual.shell, own: usual.own, credentials: usual.credentials}
	own := newSandbox(opts, h)
	own.shared = func() *shared { return common }
	return own, nil
}

// narrow turns a command's layout into the agent's.
func (b AgentBounds) narrow(l layout, c *Cell) *layout {
	if !b.WritesWorkspace {
		// Nothing is then to be undone, and a change that the user makes meanwhile stands.
		l = layout{rules: l.rules.readOnly()}
	}
	own := realPaths(b.Write)
	l.rules = slices.DeleteFunc(l.rules, func(r rule) bool {
		return r.access == hide && slices.ContainsFunc(own, func(dir string) bool { return within(r.path, dir) })
	})
	l.rules.add(write, own...)
	for _, path := range realPaths(b.Read) {
		if fsutil.Exists(path) {
			l.rules.add(read, path)
		} else {
			l.rules.add(hide, path) // which the broker lets nobody write
		}
	}
	for dir := c.dir; within(dir, c.root); dir = filepath.Dir(dir) {
		for _, name := range b.HideInWorkspace {
			path, _, err := c.disk.followLinks(filepath.Join(dir, name))
			// A workspace can be the home folder, where these are the user's own.
			if err == nil && !slices.Contains(own, path) {
				l.rules.add(hide, path)
			}
		}
		if dir == c.root {
			break
		}
	}
	return &l
}

// proxyEnv returns the user's own proxy settings, made to leave this machine's loopback alone.
func proxyEnv() []string {
	var env []string
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasSuffix(strings.ToUpper(name), "_PROXY") {
			env = append(env, entry)
		}
	}
	direct := strings.Trim("127.0.0.1,"+os.Getenv("NO_PROXY")+","+os.Getenv("no_proxy"), ",")
	return append(env, "NO_PROXY="+direct, "no_proxy="+direct)
}
