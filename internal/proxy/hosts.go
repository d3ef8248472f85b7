package proxy

import (
	"cmp"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"dsr/internal/fault"
)

// A Host is a name or an address that may be reached.
type Host struct {
	// Name is in lower case. "*.example.com" stands for the names below example.com, and "*" for all.
	Name string
	// Port is zero for every port.
	Port uint16
}

// AnyHost matches every host. [ParseHost] never returns it.
var AnyHost = Host{Name: "*"}

// ParseHost reads HOST, HOST:PORT or *.DOMAIN.
func ParseHost(text string) (Host, error) {
	text = strings.TrimSpace(text)
	if host, ok := HostOf(text); ok {
		return Host{}, fault.Errorf("a URL is not a host").WithHint("write %s", host.Short())
	}
	host, ok := split(text)
	if !ok || !isName(strings.TrimPrefix(host.Name, "*.")) {
		return Host{}, fault.Errorf("%q is not a host", text).
			WithHint("write a name or an address, such as example.com, example.com:8443 or *.example.com")
	}
	return host, nil
}

// ParseHosts calls [ParseHost] on each text.
func ParseHosts(texts ...string) (Hosts, error) {
	var hosts Hosts
	for _, text := range texts {
		host, err := ParseHost(text)
		if err != nil {
			return nil, err
		}
		hosts = append(hosts, host)
	}
	return hosts, nil
}

// HostOf returns the host and port of an http or https URL.
func HostOf(rawURL string) (Host, bool) {
	u, err := url.Parse(rawURL)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" {
		return Host{}, false
	}
	port := "443"
	if u.Scheme == "http" {
		port = "80"
	}
	return destination(net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), port)))
}

// destination reads the HOST:PORT that a client asks for.
func destination(text string) (Host, bool) {
	host, ok := split(text)
	return host, ok && host.Port != 0 && isName(host.Name)
}

// split separates the port, if any, and gives the name the one spelling in which names are compared.
func split(text string) (host Host, ok bool) {
	name, port, err := net.SplitHostPort(text)
	if err != nil {
		name = strings.TrimSuffix(strings.TrimPrefix(text, "["), "]")
	} else {
		number, err := strconv.ParseUint(port, 10, 16)
		if err != nil || number == 0 {
			return Host{}, false
		}
		host.Port = uint16(number)
	}
	host.Name = strings.TrimSuffix(strings.ToLower(name), ".")
	if addr, err := netip.ParseAddr(host.Name); err == nil {
		host.Name = addr.Unmap().String()
	}
	return host, true
}

// isName reports whether name is an IP address or a DNS name in lower case.
func isName(name string) bool {
	if addr, err := netip.ParseAddr(name); err == nil {
		return addr.Zone() == ""
	}
	const letters, maxLength = "abcdefghijklmnopqrstuvwxyz0123456789-_", 253
	for label := range strings.SplitSeq(name, ".") {
		if label == "" || strings.Trim(label, letters) != "" {
			return false
		}
	}
	return len(name) <= maxLength
}

// String returns the form that [ParseHost] reads.
func (h Host) String() string {
	if h.Port == 0 {
		return h.Name
	}
	return net.JoinHostPort(h.Name, strconv.Itoa(int(h.Port)))
}

// Short is String without the usual ports of HTTP and HTTPS.
func (h Host) Short() string {
	if h.Port == 80 || h.Port == 443 {
		return h.Name
	}
	return h.String()
}

// IsLoopback reports whether h is on this machine's loopback, for which most programs bypass a proxy.
func (h Host) IsLoopback() bool {
	addr, err := netip.ParseAddr(h.Name)
	return h.Name == "localhost" || err == nil && addr.IsLoopback()
}

func (h Host) covers(other Host) bool {
	if h.Port != 0 && h.Port != other.Port {
		return false
	}
	if suffix, wildcard := strings.CutPrefix(h.Name, "*"); wildcard {
		return strings.HasSuffix(other.Name, suffix)
	}
	return h.Name == other.Name
}

// Hosts is a list of what may be reached.
type Hosts []Host

// Allow reports whether the list covers a destination.
func (hs Hosts) Allow(destination Host) bool {
	return slices.ContainsFunc(hs, func(h Host) bool { return h.covers(destination) })
}
