package sandbox

import (
	"fmt"
	"strings"

	"dsr/internal/proxy"
)

// openGateway puts a proxy on this machine's loopback, where its password keeps others out.
func (*jail) openGateway(opts proxy.Options) (*gateway, error) { return listenOnLoopback(opts) }

// seatbelt returns the rules that let a command reach the gateway and its loopback hosts.
func (g *gateway) seatbelt() string {
	if g == nil {
		return ""
	}
	const rule = "(allow network-outbound (remote ip \"localhost:%v\"))\n"
	var profile strings.Builder
	profile.WriteString(seatbeltTLS)
	fmt.Fprintf(&profile, rule, g.proxy.URL().Port())
	for _, host := range g.loopbackHosts() {
		fmt.Fprintf(&profile, rule, host.Port)
	}
	return profile.String()
}

// sawNetworkRefusal is always false, since macOS tells of a refusal only in the system's log.
func (*process) sawNetworkRefusal() bool { return false }
