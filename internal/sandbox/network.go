package sandbox

import (
	"crypto/rand"
	"net"
	"path/filepath"
	"slices"
	"strings"

	"dsr/internal/proxy"
)

// A gateway is the way out for a command that has the network by host.
type gateway struct {
	proxy   *proxy.Proxy
	allowed proxy.Hosts
	// own says that the command has more than the others in its cell, which must not find the gateway open.
	own bool
	// listener is the proxy's, and relays are those of the loopback hosts.
	listener net.Listener
	relays   []net.Listener
}

// openGateway returns nil for a command that has no host, or needs no proxy to reach them.
func (c *Cell) openGateway(cmd Command) (*gateway, error) {
	s := c.sandbox
	if cmd.Survey {
		return listenOnLoopback(proxy.Options{Allow: proxy.Hosts{proxy.AnyHost}})
	}
	if s.opts.Off || s.opts.AllowNetwork || cmd.Network {
		return nil, nil
	}
	allowed, err := proxy.ParseHosts(slices.Concat(s.opts.AllowHosts, cmd.Hosts)...)
	if err != nil {
		return nil, err
	}
	if s.opts.AllowRegistries || cmd.Registries {
		allowed = append(allowed, s.registries()...)
	}
	if len(allowed) == 0 {
		return nil, nil
	}
	g, err := c.jail.openGateway(proxy.Options{Allow: allowed})
	if err == nil {
		g.own = len(cmd.Hosts) > 0 || cmd.Registries
	}
	return g, err
}

// listenOnLoopback returns a gateway for a command that shares this machine's loopback.
func listenOnLoopback(opts proxy.Options) (*gateway, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	opts.Password = rand.Text()
	return &gateway{proxy: proxy.Serve(listener, opts), listener: listener, allowed: opts.Allow, own: true}, nil
}

// direct returns env with the variables that lead a command to the gateway.
func (g *gateway) direct(env []string) []string {
	if g == nil {
		return env
	}
	// Java reads no variable for a proxy.
	u := g.proxy.URL()
	maven := []string{lookup(env, "MAVEN_OPTS"), "-Daether.connector.http.useSystemProperties=true"}
	for _, scheme := range []string{"http", "https"} {
		maven = append(maven, "-D"+scheme+".proxyHost="+u.Hostname(), "-D"+scheme+".proxyPort="+u.Port())
	}
	return slices.Concat(env, g.proxy.Env(), []string{"MAVEN_OPTS=" + strings.TrimSpace(strings.Join(maven, " "))})
}

// loopbackHosts returns the allowed ports of this machine's loopback. Programs connect to those directly.
func (g *gateway) loopbackHosts() proxy.Hosts {
	return slices.DeleteFunc(slices.Clone(g.allowed), func(h proxy.Host) bool { return !h.IsLoopback() || h.Port == 0 })
}

// report adds to a result what the command asked for.
func (g *gateway) report(result *Result) {
	if g == nil {
		return
	}
	for _, host := range g.proxy.Reached() {
		result.Hosts = append(result.Hosts, host.String())
	}
	for _, host := range g.proxy.Refused() {
		result.RefusedHosts = append(result.RefusedHosts, host.String())
	}
}

func (g *gateway) close() {
	if g == nil {
		return
	}
	g.proxy.Close()
	for _, listener := range g.relays {
		_ = listener.Close()
	}
}

// useStores gives a launch the stores of packages that its command may use.
func (c *Cell) useStores(l *launch, cmd Command) error {
	s := c.sandbox
	downloads := s.opts.byHost() || cmd.Registries && l.gateway != nil
	// In place, the user's own install must go on with the store that their node_modules names.
	if !l.network || downloads || !c.layout().inPlace {
		l.env = append(l.env, c.pnpmEnv(cmd.Script)...)
	}
	if !l.network && l.gateway == nil && !s.opts.Off { // or they would wait minutes to try again
		l.env = append(l.env, "npm_config_fetch_retries=0", "pnpm_config_fetch_retries=0", "PIP_RETRIES=0")
	}
	switch {
	case cmd.Survey:
		l.env = append(l.env, coldEnv(filepath.Join(*c.temp.Load(), "cold"))...)
	case !l.network:
		dir, err := s.stores.open(s.temp, downloads)
		if dir == "" || err != nil {
			return err
		}
		name := s.stores.path(s.shared().caches.builds)
		l.env = append(l.env, downloadStoresEnv(name)...)
		if c.ownCache() == "" {
			l.env = append(l.env, buildStoresEnv(name)...)
		}
		if downloads {
			l.rules.add(write, dir)
		}
	}
	return nil
}

// withHosts checks the hosts of the options. This machine's loopback without a port stands for all of it.
func (opts Options) withHosts() (Options, error) {
	hosts, err := proxy.ParseHosts(opts.AllowHosts...)
	if slices.ContainsFunc(hosts, func(h proxy.Host) bool { return h.IsLoopback() && h.Port == 0 }) {
		opts.AllowLoopback = true
	}
	return opts, err
}

// byHost reports whether every command has the network by host.
func (opts Options) byHost() bool {
	return !opts.Off && !opts.AllowNetwork && (opts.AllowRegistries || len(opts.AllowHosts) > 0)
}
