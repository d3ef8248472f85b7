// Package sandbox confines the commands and file access of agents.
//
// Make one [Sandbox] for a run, and open a [Cell] in it for each task. A cell's
// commands write only to its workspace, a private temp folder and build caches;
// they see no secret, and reach no network but their own loopback. Its file
// methods keep the same bounds. docs/sandbox.md says what each host can enforce.
package sandbox

import (
	"errors"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"

	"dsr/internal/fault"
	"dsr/internal/fsutil"
	"dsr/internal/proxy"
)

// Options are the user's choices for a run.
type Options struct {
	Off           bool
	AllowNetwork  bool
	AllowLoopback bool
	// AllowRegistries and AllowHosts open the package registries, and more hosts, through dsr's proxy.
	AllowRegistries bool
	AllowHosts      []string
	AllowWrite      []string
	Env             []string // variables passed on purpose
	SecretEnv       []string // variables that hold keys, whatever their names suggest
	Hide            []string // dsr's state folder and config files
	// Isolated keeps trees from each other's temp folders and from every shared cache. Each needs an [Area.OwnCache].
	Isolated bool

	agent bool // it confines an outside agent's own program
}

// A Sandbox makes cells. It is safe for concurrent use.
type Sandbox struct {
	opts   Options
	host   *host
	temp   string         // holds the cells' temp folders
	shared func() *shared // worked out when a cell first needs it
	start  func() error   // prepares for the first command

	registries func() proxy.Hosts
	stores     runStores
	setupCache setupCache

	mu        sync.Mutex
	closed    bool
	started   map[*place]bool
	guards    map[string]*guard   // by workspace
	checkouts map[string]checkout // by workspace
}

// shared is what all cells have in common.
type shared struct {
	shell       string
	env         []string
	own         []string // dsr's state and config
	credentials []string
	opened      []string // by --allow-write
	caches      caches
}

var errClosed = errors.New("the sandbox is closed")

// New proves that commands can be confined on this host, or says why not.
func New(opts Options) (*Sandbox, error) {
	for _, path := range opts.AllowWrite {
		if _, err := os.Stat(path); err != nil {
			return nil, fault.Errorf("--allow-write %s: %w", path, errors.Unwrap(err)).WithHint("create it first")
		}
	}
	if err := unix.Access(os.TempDir(), unix.W_OK); err != nil {
		return nil, fault.Errorf("commands need a temp folder, and %s can't be written: %w", os.TempDir(), err).
			WithHint("set TMPDIR to a writable folder")
	}
	opts, err := opts.withHosts()
	if err != nil {
		return nil, err
	}
	h, err := newHost(opts)
	if err != nil {
		return nil, err
	}
	return newSandbox(opts, h), nil
}

func newSandbox(opts Options, h *host) *Sandbox {
	s := &Sandbox{
		opts: opts, host: h,
		started: map[*place]bool{}, guards: map[string]*guard{}, checkouts: map[string]checkout{},
	}
	s.temp = filepath.Join(realPath(os.TempDir()), "dsr-"+strconv.FormatUint(rand.Uint64(), 36))
	s.start = sync.OnceValue(func() error {
		if err := os.Mkdir(s.temp, 0o700); err != nil {
			return err
		}
		if opts.Isolated { // A cell then sees only what it is shown of temp when it opens.
			_ = os.Mkdir(storesIn(s.temp), 0o700) // A command that needs them gives the error.
		}
		return h.watch(s.temp)
	})
	s.registries = sync.OnceValue(findRegistries)
	s.shared = sync.OnceValue(func() *shared {
		common := &shared{shell: "/bin/sh", env: scrubbedEnv(opts), opened: realPaths(opts.AllowWrite)}
		if bash, err := exec.LookPath("bash"); err == nil {
			common.shell = bash
		}
		if !opts.Off {
			common.own, common.credentials = realPaths(opts.Hide), realPaths(credentialPaths(opts.Env))
			common.caches = findCaches(s.temp)
		}
		if opts.Isolated {
			common.isolate()
		}
		return common
	})
	return s
}

func unavailable(cause error) error {
	return fault.Errorf("commands can't be confined on this machine: %w", cause).
		WithHint("if the machine is itself disposable, pass --sandbox off")
}

// Notices returns what the user must be told before the first request.
func (s *Sandbox) Notices() []string { return s.host.notices() }

// Kind names the means of confinement on this host, for people to read.
func (s *Sandbox) Kind() string { return s.host.kind() }

// Close ends every process that is left and removes the temp folders. Its error
// is for the user to read: it also tells of the changes that it undid.
func (s *Sandbox) Close() error {
	s.mu.Lock()
	s.closed = true
	places := slices.Collect(maps.Keys(s.started))
	s.mu.Unlock()

	var errs []error
	for _, p := range places {
		errs = append(errs, p.close())
	}
	for _, c := range s.checkouts { // no cell adds one now
		errs = append(errs, c.disarm())
	}
	clear(s.checkouts)
	defer s.host.close() // Its supervisor removes the temp folder if dsr is killed first.
	s.stores.close()
	return errors.Join(append(errs, s.setupCache.setAside(), fsutil.RemoveAll(s.temp))...)
}

// admit registers a place that is about to run its first command, and returns
// a temp folder for it.
func (s *Sandbox) admit(p *place) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return "", errClosed
	}
	if err := s.start(); err != nil {
		return "", err
	}
	s.started[p] = true
	return os.MkdirTemp(s.temp, "")
}

// inspectAtClose notes a checkout before the first command that can write it.
func (s *Sandbox) inspectAtClose(c checkout) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, known := s.checkouts[c.root]; !known {
		s.checkouts[c.root] = c
	}
}

func (s *Sandbox) release(p *place) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.started, p)
}
