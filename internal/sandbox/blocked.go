package sandbox

import (
	"cmp"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"

	"dsr/internal/fsutil"
	"dsr/internal/proxy"

	"golang.org/x/sys/unix"
)

const (
	allowIt      = "; to allow it, run dsr with "
	noRegistries = "the sandbox closed the package registries; to allow them, run dsr with --allow-registries"
	noNetwork    = "the sandbox closed the network" + allowIt +
		"--allow-host HOST, --allow-registries or --allow-network"
	noDirectNetwork = "the sandbox closed the network to programs that ignore $HTTPS_PROXY" + allowIt + "--allow-network"
	noLoopback      = "the sandbox closed this machine's loopback" + allowIt + "--allow-loopback"
	noUnixSockets   = "the sandbox closed Unix sockets, since it can't tell them apart here; " +
		"to allow them, run dsr with --sandbox off"

	deniedPattern  = `(?:permission denied|operation not permitted)`
	failurePattern = `(?:` + deniedPattern + `|read-only file system|no such file or directory)`

	maxHostsNamed = 5
)

// messages match the words in which programs report what the sandbox does.
type messages struct {
	pathAfter, pathBefore              *regexp.Regexp
	address, loopbackPort              *regexp.Regexp
	unreachable, lookup, socketRefused *regexp.Regexp
}

var patterns = sync.OnceValue(func() messages {
	const quoted, bare = `['"‘]([^'"‘’]+)['"’]`, `([^\s'"‘’:]+)`
	return messages{
		// Python and Node name the path after the error; C, Go and Java before it.
		pathAfter: regexp.MustCompile(`(?i)` + failurePattern + `(?::|, \w+) ` + quoted + `|connect eacces ` + bare),
		pathBefore: regexp.MustCompile(`(?i)(?:` + quoted + `|` + bare + `)(?: for writing| failed)?` +
			`(?:: (?:connect: )?| \()` + failurePattern),
		address:      regexp.MustCompile(`\d+\.\d+\.\d+\.\d+|\[[0-9a-f:]+\]`),
		loopbackPort: regexp.MustCompile(`(?:127\.0\.0\.1|localhost|::1)[\])'"]*(?::|/|,? port[ =])(\d+)`),
		unreachable:  regexp.MustCompile(`network is unreachable|enetunreach|could(n't| not) connect to server`),
		lookup: regexp.MustCompile(`temporary failure in name resolution|could not resolve host|eai_again` +
			`|lookup \S+ on .*(connection refused|unreachable|socket: )`),
		socketRefused: regexp.MustCompile(`(socket|(tcp|udp).*(bind|connect)|socketexception): ` + deniedPattern + `$` +
			`|(listen|connect|bind) (eacces|eperm)\b[^/]*$` +
			`|(socket\.__init__|\.bind)\(.*\n(.*\^.*\n)?permissionerror: [^/']*$`),
	}
})

// A finding is a refusal that may explain why a command failed.
type finding struct {
	text      string
	confirmed bool
	registry  bool // a package registry or store was refused
}

// diagnose adds to a result what the sandbox refused its command, if anything.
func (c *Cell) diagnose(r running, script string, result *Result) {
	found := c.refusedHosts(r.gateway, result)
	if !found.confirmed && (result.ExitCode != 0 || hidesRefusal(script, result.Output)) {
		inOutput := c.findRefusal(r, result.Output)
		if inOutput.confirmed || found.text == "" {
			found = inOutput
		}
	}
	result.NeedsRegistry = found.registry
	if found.confirmed {
		result.Blocked = found.text
	} else {
		result.Hint = found.text
	}
}

// refusedHosts tells of the hosts that the proxy refused. Many programs report their use to their makers and
// go on without, so a refusal explains a failure only if the output speaks of it, or of nothing.
func (c *Cell) refusedHosts(g *gateway, result *Result) finding {
	if len(result.RefusedHosts) == 0 {
		return finding{}
	}
	var found finding
	var names, flags []string
	output, refused := strings.ToLower(result.Output), g.proxy.Refused()
	for _, host := range refused[:min(len(refused), maxHostsNamed)] {
		flag := "--allow-host " + host.Short()
		if c.sandbox.registries().Allow(host) {
			flag, found.registry = "--allow-registries", true
		}
		names = append(names, host.Short())
		if !slices.Contains(flags, flag) {
			flags = append(flags, flag)
		}
		found.confirmed = found.confirmed || strings.Contains(output, host.Name)
	}
	if result.ExitCode != 0 && (output == "" || containsAny(output, "403", "forbidden", "proxy", "tunnel")) {
		found.confirmed = true
	}
	found.text = fmt.Sprintf("the sandbox refused to connect to %s; to allow it, run dsr with %s",
		strings.Join(names, ", "), strings.Join(flags, " "))
	return found
}

// findRefusal looks for a refusal in a failed command's output. Tests print errors of their own, so a path
// counts only if it is out of bounds and would have been usable otherwise, and the network only if the
// command was seen to ask for it.
func (c *Cell) findRefusal(r running, output string) finding {
	var guess finding
	sawRefusal := sync.OnceValue(r.process.sawNetworkRefusal)
	lines := strings.Split(output, "\n")
	for i, line := range lines {
		lower := strings.ToLower(line)
		if !mayReportRefusal(lower) || beside(lower) {
			continue
		}
		// Python names the call a line or two above the error.
		withCall := strings.ToLower(strings.Join(lines[max(0, i-2):i+1], "\n"))
		found := c.blockedNetwork(lower, withCall, r)
		if found.text == "" {
			found = c.blockedFile(line, lower, r.network)
		} else if !found.confirmed {
			found.confirmed = sawRefusal()
		}
		if found.text == noNetwork && r.gateway == nil && c.namesRegistry(output) {
			found.text, found.registry = noRegistries, true
		}
		if found.confirmed {
			return found
		}
		guess = cmp.Or(guess, found)
	}
	return guess
}

func (c *Cell) namesRegistry(output string) bool {
	return slices.ContainsFunc(c.sandbox.registries(), func(h proxy.Host) bool {
		return strings.Contains(output, h.Short())
	})
}

func mayReportRefusal(line string) bool {
	return containsAny(line, "denied", "permitted", "read-only", "no such file", "eacces", "eperm",
		"unreach", "resol", "eai_", "conn")
}

// hidesRefusal reports whether a script may have succeeded only because a later
// part of it did, as when a build is piped to tail.
func hidesRefusal(script, output string) bool {
	return strings.ContainsAny(script, "|;\n") &&
		containsAny(output, "ead-only file system", "ermission denied", "etwork is unreachable", "EAI_AGAIN")
}

// beside reports whether a line is beside the point: a warning, or about a name
// that tests use in order to get an error.
func beside(line string) bool {
	return containsAny(line, "warning", "npm warn", "writing stat cache",
		".invalid", "/invalid", "nonexist", "non-exist", "not-exist", ".test:", ".example:")
}

func (c *Cell) blockedNetwork(line, withCall string, r running) finding {
	p, reach := patterns(), c.sandbox.host.reach(r.network)
	if containsAny(line, "dial unix", "listen unix") {
		if strings.Contains(line, "socket: permission denied") && !c.sandbox.host.hasUnixSockets() {
			return finding{text: noUnixSockets, confirmed: true}
		}
		return finding{}
	}
	addresses := p.address.FindAllString(line, -1)
	remote := slices.ContainsFunc(addresses, func(text string) bool {
		ip, err := netip.ParseAddr(strings.Trim(text, "[]"))
		return err == nil && !ip.IsLoopback() && !ip.IsUnspecified()
	})
	refused := p.socketRefused.MatchString(withCall)
	unreachable := p.unreachable.MatchString(line) && (remote || addresses == nil && strings.Contains(line, "unreach"))
	turnedAway := reach != hostLoopback && containsAny(line, "refused", "connect to server")
	switch {
	case reach == everywhere:
		return finding{}
	case p.lookup.MatchString(line), unreachable, refused && (remote || reach == hostLoopback):
		if r.gateway != nil {
			return finding{text: noDirectNetwork}
		}
		return finding{text: noNetwork}
	case refused && reach == nowhere:
		return finding{text: c.closedLoopback(line), confirmed: r.gateway != nil, registry: c.namesRegistry(line)}
	case turnedAway && listening(p.loopbackPort.FindStringSubmatch(line)):
		return finding{text: c.closedLoopback(line), confirmed: true, registry: c.namesRegistry(line)}
	}
	return finding{}
}

// closedLoopback returns what to say of a line about this machine's loopback, where a registry may be.
func (c *Cell) closedLoopback(line string) string {
	if c.namesRegistry(line) {
		return noRegistries
	}
	return noLoopback
}

// listening reports whether this machine has a server on the port that was matched.
func listening(match []string) bool {
	if match == nil {
		return false
	}
	port, _ := strconv.Atoi(match[1])
	for line := range strings.Lines(readSmall("/proc/net/tcp") + readSmall("/proc/net/tcp6")) {
		const listen = "0A"
		if f := strings.Fields(line); len(f) > 3 && f[3] == listen && strings.HasSuffix(f[1], fmt.Sprintf(":%04X", port)) {
			return true
		}
	}
	return false
}

func (c *Cell) blockedFile(line, lower string, network bool) finding {
	match := patterns().pathAfter.FindStringSubmatch(line)
	if match == nil {
		match = patterns().pathBefore.FindStringSubmatch(line)
	}
	if match == nil {
		return finding{}
	}
	name := strings.Join(match[1:], "")
	path := realPath(c.abs(name))
	sealed := strings.Contains(lower, "read-only file system")
	denied := containsAny(lower, "permission denied", "not permitted", "eacces")
	// Only mounts refuse a write in words of their own.
	vague := denied && (runtime.GOOS != "linux" || !c.sandbox.host.protects()) && !containsAny(lower, "exec", "spawn")
	plausible := fsutil.IsDir(filepath.Dir(path)) && (strings.ContainsAny(name, "/.") || fsutil.Exists(path))
	const socketRefused = "the sandbox refused to connect to %s; to allow it, run dsr with --allow-write %s"
	var refusal *Refusal
	switch access := c.rules(network).at(path).access; {
	case access == write, within(path, "/proc"), within(path, "/sys"), within(path, "/dev"):
	case denied && !fsutil.Exists(path) && isSocket(c.tempRoot(path)+path):
		return finding{text: fmt.Sprintf(socketRefused, path+", which is not in $TMPDIR", sharedTemp), confirmed: true}
	case denied && isSocket(path) && unix.Access(path, unix.W_OK) == nil:
		return finding{text: fmt.Sprintf(socketRefused, path, path), confirmed: true}
	case access == hide && (fsutil.Exists(c.disk.name(path)) || sealed):
		refusal = c.refuse(path, false)
	case (sealed || vague) && c.inStore(path):
		if c.sandbox.opts.byHost() {
			return finding{}
		}
		return finding{text: noRegistries, confirmed: true, registry: true}
	case (sealed || vague && plausible) && couldWrite(path):
		refusal = c.refuse(path, true)
	}
	if refusal == nil {
		return finding{}
	}
	return finding{text: refusal.Error(), confirmed: true}
}

// inStore reports whether a package manager would write a path in order to download.
func (c *Cell) inStore(path string) bool {
	stores := append(slices.Clip(c.sandbox.shared().caches.downloads), storesIn(c.sandbox.temp))
	return slices.ContainsFunc(stores, func(store string) bool {
		return within(path, store) || within(store, path) && !fsutil.Exists(path)
	})
}

// couldWrite reports whether the user could write or create path outside the sandbox.
func couldWrite(path string) bool {
	if !fsutil.Exists(path) {
		path = nearestDir(path)
	}
	return unix.Access(path, unix.W_OK) == nil
}

func isSocket(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode()&os.ModeSocket != 0
}

func containsAny(s string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(s, part) })
}
