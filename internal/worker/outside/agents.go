// Package outside has Claude Code, Codex or any ACP agent answer in place of a model.
//
// Start with [Worker]. To dsr's loop, an outside agent is a model like any other: it replies with calls, and is
// given their results. Behind that, its program runs a loop of its own, in a sandbox of its own, and borrows
// dsr's tools over MCP. So rights, limits, children and events are the same on every route.
// docs/outside-agents.md says what holds.
package outside

import (
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"dsr/internal/catalog"
	"dsr/internal/fault"
	"dsr/internal/llm"
	"dsr/internal/worker/outside/acp"
	"dsr/internal/worker/outside/claude"
	"dsr/internal/worker/outside/codex"
	"dsr/internal/worker/outside/driver"
	"dsr/tiers"
)

// Options hold what all the outside agents of a process share.
type Options struct {
	// Client asks the routes that are endpoints, and relays the requests of the agents that run on a key.
	Client *llm.Client
	// StateDir is dsr's state folder.
	StateDir string
	// Trust lets an agent see the checkout's settings for it.
	Trust bool
}

// Agents is what a process knows of its outside agents. It is safe for concurrent use.
type Agents struct {
	opts Options

	mu      sync.Mutex
	drivers map[driverKey]*checkedDriver
	// resets holds, by provider, when its plan's limit lifts.
	resets map[string]time.Time
}

type driverKey struct{ provider, kind, path string }

// A checkedDriver is a driver that knows whether its program's version has passed.
type checkedDriver struct {
	driver.Driver
	mu      sync.Mutex
	checked bool
}

// New starts nothing.
func New(opts Options) *Agents {
	return &Agents{opts: opts, drivers: map[driverKey]*checkedDriver{}, resets: map[string]time.Time{}}
}

// Check says, without starting anything, why an outside agent can't serve a route.
func (a *Agents) Check(route tiers.Route, provider catalog.Provider) error {
	_, err := a.find(route, provider)
	return err
}

// find returns the program behind a route.
func (a *Agents) find(route tiers.Route, provider catalog.Provider) (*program, error) {
	path, err := exec.LookPath(catalog.ExpandPath(provider.Command))
	if err != nil {
		return nil, fault.Errorf("can't find %s, the program of provider %s", provider.Command, route.Provider).
			WithHint("install it, or give its path: dsr config set providers.%s.command PATH", route.Provider)
	}
	path, err = filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if !provider.UsesLogin() {
		if err := a.opts.Client.Check(route); err != nil {
			return nil, err
		}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	key := driverKey{route.Provider, provider.Type, path}
	if a.drivers[key] == nil {
		a.drivers[key] = &checkedDriver{Driver: newDriver(provider)}
	}
	return &program{Provider: provider, name: route.Provider, path: path, driver: a.drivers[key]}, nil
}

func newDriver(provider catalog.Provider) driver.Driver {
	switch provider.Type {
	case catalog.ClaudeCode:
		return claude.Driver{}
	case catalog.Codex:
		return &codex.Driver{}
	}
	settings := strings.Join(provider.Args, " ")
	for _, value := range provider.Env {
		settings += " " + value
	}
	return acp.Driver{ModelInCommand: strings.Contains(settings, "${"+modelVar)}
}

// limitedUntil returns when a provider's plan serves again, which may be past.
func (a *Agents) limitedUntil(provider string) time.Time {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.resets[provider]
}

func (a *Agents) setLimit(provider string, reset time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.resets[provider] = reset
}
