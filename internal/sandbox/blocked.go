package sandbox

import (
	"net/netip"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// patterns pick out how programs report what the sandbox does to them.
var patterns = sync.OnceValue(func() (p struct{ path, remote, address, socket, lookup, writing *regexp.Regexp }) {
	p.path = regexp.MustCompile("['\"‘`]([^'\"‘’`]*[/.][^'\"‘’`]*)['\"’`]|(?:^|[\\s(=])([^\\s'\"‘`:(=]*[/.][^\\s'\"’`:,)]+)")
	p.remote = regexp.MustCompile(`network is unreachable|enetunreach|couldn't connect to server|socket: (permission denied|operation not permitted)|connect: operation not permitted`)
	p.lookup = regexp.MustCompile(`temporary failure in name resolution|could not resolve host|eai_again|nodename nor servname|lookup \S+ on .*(connection refused|unreachable|socket: )`)
	p.address = regexp.MustCompile(`\d+\.\d+\.\d+\.\d+|\[[0-9a-f:]+\]`)
	p.socket = regexp.MustCompile(`(listen|dial) (tcp|udp)\S* .*(socket|bind|connect): (permission denied|operation not permitted)|(listen|connect|bind) (eacces|eperm)\b[^/]*$|` +
		`(socket\.__init__|\.bind)\(.*\n(.*\^.*\n)?permissionerror: [^/']*$|socketexception: (permission denied|operation not permitted)|: socket: permission denied`)
	p.writing = regexp.MustCompile(`(cannot|can't|couldn't|could not|unable to|failed to|failed) (create|write|touch|remove|lock|make|mkdir)|` +
		`\b(mkdir|mkdirat|unlinkat|rename|chmod|chown|symlink|truncate)\b|changing (permissions|ownership)|setting times`)
	return p
})

// diagnose returns what the sandbox evidently refused a failed command, or "".
// Tests print errors of their own, so one counts only if the path or address
// that it names is out of bounds and would have been usable otherwise.
func (c *Cell) diagnose(output string, network bool) string {
	network = network || c.sandbox.opts.AllowNetwork
	lines := strings.Split(output, "\n")
	for i, line := range lines {
		lower := strings.ToLower(line)
		if !containsAny(lower, "denied", "permitted", "read-only", "no such file", "eacces", "eperm", "unreach", "resol", "eai_", "lookup", "servname", "connect") {
			continue
		}
		// Python names the call a line or two above the error.
		before := strings.ToLower(strings.Join(lines[max(0, i-2):i+1], "\n"))
		if blocked := c.blockedNetwork(lower, before, network); blocked != "" {
			return blocked
		}
		if blocked := c.blockedFile(line, lower, network); blocked != "" {
			return blocked
		}
	}
	return ""
}

func (c *Cell) blockedNetwork(line, context string, network bool) string {
	const (
		noNetwork  = "the sandbox closed the network; to allow it, run dsr with --allow-network"
		noLoopback = "the sandbox closed loopback, since commands can't have their own here; to allow it, run dsr with --allow-loopback"
	)
	p, h := patterns(), c.sandbox.host
	if !h.hasUnixSockets() && containsAny(line, "dial unix", "listen unix") && strings.Contains(line, "socket: permission denied") {
		return "the sandbox closed Unix sockets, since it can't tell them apart here; to allow them, run dsr with --sandbox off"
	}
	if network || containsAny(line, ".invalid", ".test:", ".test ", ".example:", ".example ") {
		return "" // such names never resolve, so tests use them to provoke errors
	}
	addresses := p.address.FindAllString(line, -1)
	remote := slices.ContainsFunc(addresses, func(text string) bool {
		ip, err := netip.ParseAddr(strings.Trim(text, "[]"))
		return err == nil && !ip.IsLoopback() && !ip.IsUnspecified()
	})
	switch {
	case p.lookup.MatchString(line), p.remote.MatchString(line) && (remote || addresses == nil && strings.Contains(line, "unreach")):
		return noNetwork
	case h.reach(false) != nowhere:
		return ""
	case remote && p.socket.MatchString(line):
		return noNetwork
	case p.socket.MatchString(context):
		return noLoopback
	}
	return ""
}

func (c *Cell) blockedFile(line, lower string, network bool) string {
	mounts := c.sandbox.host.protects()
	sealed := strings.Contains(lower, "read-only file system")
	denied := containsAny(lower, "permission denied", "operation not permitted", "eacces", "eperm")
	if !sealed && !denied && !strings.Contains(lower, "no such file") {
		return ""
	}
	bounds := c.rules(network)
	for _, path := range c.pathsIn(line) {
		var refusal *Refusal
		switch access := bounds.at(path).access; {
		case access == write, within(path, "/proc"), within(path, "/sys"), within(path, "/dev"):
		case access == hide && (exists(path) || sealed):
			refusal = c.refuse(path, false)
		case denied && isSocket(path) && unix.Access(path, unix.W_OK) == nil:
			return "the sandbox refused to connect to " + path + "; to allow it, run dsr with --allow-write " + path
		case !couldWrite(path):
		// Without mounts a refusal looks like any other, unless the line is
		// about writing or nothing else can have been refused.
		case sealed, denied && (!mounts || fold("A") == "a") && (patterns().writing.MatchString(lower) || !containsAny(lower, "exec", "spawn")):
			refusal = c.refuse(path, true)
		}
		if refusal != nil {
			return refusal.Error()
		}
	}
	return ""
}

// pathsIn returns the real paths that an error message may be about. It leaves
// out the program or source line that a message starts with.
func (c *Cell) pathsIn(line string) []string {
	var paths []string
	for _, m := range patterns().path.FindAllStringSubmatchIndex(line, -1) {
		start, end := max(m[2], m[4]), max(m[3], m[5])
		rest := line[end:]
		reporter := start == 0 && strings.Count(rest, ": ") > 1
		position := len(rest) > 1 && rest[0] == ':' && rest[1] >= '0' && rest[1] <= '9'
		if !reporter && !position {
			paths = append(paths, realPath(c.abs(line[start:end])))
		}
	}
	return paths
}

// couldWrite reports whether the user could write or create path outside the sandbox.
func couldWrite(path string) bool {
	if !exists(path) {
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
