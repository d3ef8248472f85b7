package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"dsr/internal/fault"
	"dsr/internal/proxy"
)

// openGateway puts a proxy within a command's reach, and nobody else's. In a network namespace it listens
// there. Elsewhere it listens nowhere, and the broker hands it the command's connections.
func (j *jail) openGateway(opts proxy.Options) (*gateway, error) {
	if err := j.host.canProxy(); err != nil {
		return nil, err
	}
	g := &gateway{allowed: opts.Allow}
	if j.host.reach(false) != ownLoopback {
		g.listener = newHandoff()
		g.proxy = proxy.Serve(g.listener, opts)
		return g, nil
	}
	var err error
	g.listener, err = j.listen(netip.AddrPortFrom(localhost(), 0))
	if err != nil {
		return nil, err
	}
	g.proxy = proxy.Serve(g.listener, opts)
	for _, host := range g.loopbackHosts() {
		relay, err := j.listen(addressOf(host))
		if err != nil {
			continue // a server of the cell's own has the port
		}
		g.relays = append(g.relays, relay)
		go relayAll(j.open, relay, host)
	}
	return g, nil
}

func (h *host) canProxy() error {
	if h.brokered || h.reach(false) == ownLoopback {
		return nil
	}
	return fault.Errorf("this machine can't open some hosts to a command and close the rest").
		WithHint("pass --allow-network")
}

func localhost() netip.Addr { return netip.AddrFrom4([4]byte{127, 0, 0, 1}) }

// addressOf returns where a command finds a loopback host. Commands are relayed over IPv4 only.
func addressOf(host proxy.Host) netip.AddrPort {
	addr, err := netip.ParseAddr(host.Name)
	if err != nil || !addr.Is4() {
		addr = localhost()
	}
	return netip.AddrPortFrom(addr, host.Port)
}

func relayAll(ctx context.Context, listener net.Listener, host proxy.Host) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go proxy.Relay(ctx, conn, host)
	}
}

// listen opens a listener in the cell's network namespace. A socket stays in the namespace where it was
// made, so a child that shares dsr's descriptors makes it there.
func (j *jail) listen(addr netip.AddrPort) (net.Listener, error) {
	p := newProgram(unix.CLONE_FILES)
	namespaces := j.host.cloneFlags() & (unix.CLONE_NEWUSER | unix.CLONE_NEWNET)
	p.call("join the cell", unix.SYS_SETNS, uintptr(j.initFD), namespaces)
	socket := p.call("open a socket", unix.SYS_SOCKET, unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC)
	pid, err := p.run()
	if err != nil {
		return nil, err
	}
	reap(pid)
	fd := p.steps[socket].result
	file := os.NewFile(uintptr(fd), "listener")
	defer file.Close()
	err = errors.Join(
		unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEPORT, 1), // each command has its own relays
		unix.Bind(fd, &unix.SockaddrInet4{Addr: addr.Addr().As4(), Port: int(addr.Port())}),
		unix.Listen(fd, unix.SOMAXCONN),
	)
	if err != nil {
		return nil, err
	}
	return net.FileListener(file)
}

// sawNetworkRefusal reports whether the command was seen to ask for a network that it lacks.
func (p *process) sawNetworkRefusal() bool {
	if p.broker != nil && p.broker.refusedNetwork.Load() {
		return true
	}
	if p.jail.host.reach(false) != ownLoopback {
		return false
	}
	count := lostPackets(readSmall(fmt.Sprintf("/proc/%d/net/snmp", p.jail.init)))
	p.jail.lostPackets.Store(count)
	return count > p.lostBefore
}

// lostPackets sums the kernel's counts of packets that had no route, and of datagrams that found no listener,
// as a lookup does whose name server is on the machine's loopback. Each line of counts follows a line of names.
func lostPackets(snmp string) (count int64) {
	var names []string
	for line := range strings.Lines(snmp) {
		fields := strings.Fields(line)
		for _, name := range []string{"OutNoRoutes", "NoPorts"} {
			if i := slices.Index(names, name); i >= 0 && i < len(fields) {
				n, _ := strconv.ParseInt(fields[i], 10, 64)
				count += n
			}
		}
		names = fields
	}
	return count
}
