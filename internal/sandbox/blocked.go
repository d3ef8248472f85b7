package sandbox

import (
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

	"golang.org/x/sys/unix"
)

const (
	noNetwork      = "the sandbox closed the network; to allow it, run dsr with --allow-network"
	noLoopback     = "the sandbox closed this machine's loopback; to allow it, run dsr with --allow-loopback"
	noUnixSockets  = "the sandbox closed Unix sockets, since it can't tell them apart here; to allow them, run dsr with --sandbox off"
	deniedPattern  = `(?:permission denied|operation not permitted)`
	failurePattern = `(?:` + deniedPattern + `|read-only file system|no such file or directory)`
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
		pathAfter:    regexp.MustCompile(`(?i)` + failurePattern + `(?::|, \w+) ` + quoted + `|connect eacces ` + bare),
		pathBefore:   regexp.MustCompile(`(?i)(?:` + quoted + `|` + bare + `)(?: for writing| failed)?(?:: (?:connect: )?| \()` + failurePattern),
		address:      regexp.MustCompile(`\d+\.\d+\.\d+\.\d+|\[[0-9a-f:]+\]`),
		loopbackPort: regexp.MustCompile(`(?:127\.0\.0\.1|localhost|::1)[\])'"]*(?::|/|,? port[ =])(\d+)`),
		unreachable:  regexp.MustCompile(`network is unreachable|enetunreach|couldn't connect to server|could not connect to server`),
		lookup:       regexp.MustCompile(`temporary failure in name resolution|could not resolve host|eai_again|lookup \S+ on .*(connection refused|unreachable|socket: )`),
		socketRefused: regexp.MustCompile(`(socket|(tcp|udp).*(bind|connect)|socketexception): ` + deniedPattern + `$|(listen|connect|bind) (eacces|eperm)\b[^/]*$` +
			`|(socket\.__init__|\.bind)\(.*\n(.*\^.*\n)?permissionerror: [^/']*$`),
	}
})

// diagnose returns what the sandbox evidently refused a failed command, or "".
// Tests print errors of their own, so one counts only if the path or address
// that it names is out of bounds and would have been usable otherwise.
func (c *Cell) diagnose(output string, network bool) string {
	network = network || c.sandbox.opts.AllowNetwork
	lines := strings.Split(output, "\n")
	for i, line := range lines {
		lower := strings.ToLower(line)
		if !containsAny(lower, "denied", "permitted", "read-only", "no such file", "eacces", "eperm", "unreach", "resol", "eai_", "conn") || beside(lower) {
			continue
		}
		// Python names the call a line or two above the error.
		withCall := strings.ToLower(strings.Join(lines[max(0, i-2):i+1], "\n"))
		if blocked := c.blockedNetwork(lower, withCall, network); blocked != "" {
			return blocked
		}
		if blocked := c.blockedFile(line, lower, network); blocked != "" {
			return blocked
		}
	}
	return ""
}

// hidesRefusal reports whether a script may have succeeded only because a later
// part of it did, as when a build is piped to tail.
func hidesRefusal(script, output string) bool {
	return strings.ContainsAny(script, "|;\n") && containsAny(output, "ead-only file system", "ermission denied")
}

// beside reports whether a line is beside the point: a warning, or about a name
// that tests use in order to get an error.
func beside(line string) bool {
	return containsAny(line, "warning", "npm warn", "writing stat cache",
		".invalid", "/invalid", "nonexist", "non-exist", "not-exist", ".test:", ".example:")
}

func (c *Cell) blockedNetwork(line, withCall string, network bool) string {
	p, reach := patterns(), c.sandbox.host.reach(network)
	if containsAny(line, "dial unix", "listen unix") {
		if strings.Contains(line, "socket: permission denied") && !c.sandbox.host.hasUnixSockets() {
			return noUnixSockets
		}
		return ""
	}
	addresses := p.address.FindAllString(line, -1)
	remote := slices.ContainsFunc(addresses, func(text string) bool {
		ip, err := netip.ParseAddr(strings.Trim(text, "[]"))
		return err == nil && !ip.IsLoopback() && !ip.IsUnspecified()
	})
	refused := p.socketRefused.MatchString(withCall)
	switch {
	case reach == everywhere:
		return ""
	case p.lookup.MatchString(line),
		p.unreachable.MatchString(line) && (remote || addresses == nil && strings.Contains(line, "unreach")),
		refused && (remote || reach == hostLoopback):
		return noNetwork
	case refused && reach == nowhere,
		reach != hostLoopback && containsAny(line, "refused", "connect to server") && listening(p.loopbackPort.FindStringSubmatch(line)):
		return noLoopback
	}
	return ""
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

func (c *Cell) blockedFile(line, lower string, network bool) string {
	match := patterns().pathAfter.FindStringSubmatch(line)
	if match == nil {
		match = patterns().pathBefore.FindStringSubmatch(line)
	}
	if match == nil {
		return ""
	}
	name := strings.Join(match[1:], "")
	path := realPath(c.abs(name))
	sealed := strings.Contains(lower, "read-only file system")
	denied := containsAny(lower, "permission denied", "not permitted", "eacces")
	// Only mounts refuse a write in words of their own.
	vague := denied && (runtime.GOOS != "linux" || !c.sandbox.host.protects())
	var refusal *Refusal
	switch access := c.rules(network).at(path).access; {
	case access == write, within(path, "/proc"), within(path, "/sys"), within(path, "/dev"):
	case denied && !exists(path) && isSocket(c.rootOf(path)+path):
		return "the sandbox refused to connect to " + path + ", which is not in $TMPDIR; to allow it, run dsr with --allow-write " + sharedTemp
	case denied && isSocket(path) && unix.Access(path, unix.W_OK) == nil:
		return "the sandbox refused to connect to " + path + "; to allow it, run dsr with --allow-write " + path
	case access == hide && (exists(path) || sealed):
		refusal = c.refuse(path, false)
	case sealed && couldWrite(path),
		vague && couldWrite(path) && isDir(filepath.Dir(path)) && (strings.ContainsAny(name, "/.") || exists(path)) && !containsAny(lower, "exec", "spawn"):
		refusal = c.refuse(path, true)
	}
	if refusal == nil {
		return ""
	}
	return refusal.Error()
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
