package sandbox

import (
	"fmt"
	"slices"
	"strings"
)

// seatbeltBase denies everything but what programs need in order to run. Other
// Mach services stay closed, since some start programs or hand out keys.
const seatbeltBase = `(version 1)
(deny default)
(allow file-read* process-exec process-fork pseudo-tty ipc-posix-sem ipc-posix-shm user-preference-read)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow file-write-data file-ioctl
  (literal "/dev/null") (literal "/dev/zero") (literal "/dev/tty") (literal "/dev/ptmx") (literal "/dev/dtracehelper")
  (subpath "/dev/fd") (regex #"^/dev/ttys[0-9]+$"))
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo") (global-name "com.apple.system.opendirectoryd.membership")
  (global-name "com.apple.system.logger") (global-name "com.apple.logd")
  (global-name "com.apple.system.notification_center")
  (global-name "com.apple.bsd.dirhelper") (global-name "com.apple.FSEvents"))
(allow system-socket (socket-domain AF_UNIX))
; Preferences are read through their daemon, which checks the right to write itself.
(allow mach-lookup
  (global-name "com.apple.cfprefsd.daemon") (global-name "com.apple.cfprefsd.agent")
  (local-name "com.apple.cfprefsd.agent") (global-name "com.apple.PowerManagement.control"))
(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))
; Java asks about the processor with a call that counts as a write.
(allow sysctl-write (sysctl-name "kern.grade_cputype"))
`

// seatbeltTLS lets programs verify certificates. The keychain's service stays closed.
const seatbeltTLS = `(allow mach-lookup
  (global-name "com.apple.trustd") (global-name "com.apple.trustd.agent") (global-name "com.apple.ocspd"))
`

const seatbeltLoopback = `(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))
`

const seatbeltNetwork = `(allow system-socket)
(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup
  (global-name "com.apple.SystemConfiguration.configd") (global-name "com.apple.SystemConfiguration.DNSConfiguration")
  (global-name "com.apple.networkd"))
` + seatbeltTLS

// seatbeltProfile returns the bounds in sandbox-exec's language, where the last
// rule that matches decides.
func seatbeltProfile(bounds rules, network reach) string {
	var profile strings.Builder
	profile.WriteString(seatbeltBase)
	switch network {
	case hostLoopback:
		profile.WriteString(seatbeltLoopback)
	case everywhere:
		profile.WriteString(seatbeltNetwork)
	case nowhere, ownLoopback:
	}
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	add := func(verdict, match, path string) {
		fmt.Fprintf(&profile, "(%s (%s \"%s\"))\n", verdict, match, escape.Replace(path))
	}
	const changes = "file-write* network-bind network-inbound network-outbound"
	bounds = bounds.effective(disk{})
	for _, r := range bounds {
		switch r.access {
		case hide: // stat stays, or no path through the folder could be resolved
			add("deny file-read-data "+changes, "subpath", r.path)
		case read:
			add("allow file-read-data", "subpath", r.path)
			add("deny "+changes, "subpath", r.path)
		case write:
			add("allow file-read-data "+changes, "subpath", r.path)
		}
	}
	for _, r := range bounds.pinned() {
		if r.access == write && !slices.Contains(bounds, r) {
			add("deny file-write-unlink", "literal", r.path)
		}
	}
	return profile.String()
}
