package sandbox

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"dsr/internal/proxy"
)

// socket gives the caller a TCP socket that is tied to the loopback device, if it may have one.
// Untying it takes a capability that commands lack.
func (b *broker) socket(r *request) (int64, error) {
	kind := int(r.args[1])
	if kind&socketKindMask != unix.SOCK_STREAM || b.reach == nowhere && b.gateway == nil {
		b.refusedNetwork.Store(true)
		return 0, unix.EACCES
	}
	fd, err := loopbackSocket(kind & unix.SOCK_NONBLOCK)
	if err != nil {
		return 0, err
	}
	defer closeFD(fd)
	return b.give(r, addFD{from: uint32(fd), fileFlags: uint32(kind & unix.SOCK_CLOEXEC)})
}

func loopbackSocket(flags int) (int, error) {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|flags, unix.IPPROTO_TCP)
	if err != nil {
		return 0, err
	}
	if err := unix.BindToDevice(fd, "lo"); err != nil {
		closeFD(fd)
		return 0, err
	}
	return fd, nil
}

// addFD is the kernel's struct seccomp_notif_addfd.
type addFD struct {
	id                         uint64
	flags, from, to, fileFlags uint32
}

// give puts one of dsr's descriptors in the caller, and returns its number there.
func (b *broker) give(r *request, add addFD) (int64, error) {
	add.id = r.id
	given, err := b.control(unix.SECCOMP_IOCTL_NOTIF_ADDFD, unsafe.Pointer(&add))
	return int64(given), err
}

// connect answers a call of connect. It lets the kernel go on only where something else holds the command
// to its bounds, since the caller could change the address once it had been checked.
func (b *broker) connect(r *request) error {
	addr := r.read(r.args[1], min(int(uint32(r.args[2])), unix.SizeofSockaddrAny))
	var family uint16
	if len(addr) > 2 {
		family = binary.NativeEndian.Uint16(addr)
	}
	if family == unix.AF_INET && len(addr) >= 8 && (b.reach == nowhere || b.reach == hostLoopback) {
		to := netip.AddrPortFrom(netip.AddrFrom4([4]byte(addr[4:8])), binary.BigEndian.Uint16(addr[2:4]))
		if serve := b.serverAt(to); serve != nil {
			return b.connectInProcess(r, serve)
		}
		if err := b.refuseAddress(to.Addr()); err != nil {
			b.refusedNetwork.Store(true)
			return err
		}
	}
	h := b.jail.host
	switch {
	case b.reach == nowhere && !h.hasUnixSockets():
		return unix.EACCES
	case !h.brokersUnixSockets():
		return errProceed
	case len(addr) <= 2:
		return unix.EACCES
	case family == unix.AF_UNIX:
		return b.connectUnix(r, addr)
	}
	return r.connect(addr)
}

func (b *broker) refuseAddress(addr netip.Addr) error {
	switch {
	case !addr.IsLoopback() && !addr.IsUnspecified():
		return unix.ENETUNREACH // rather than a long wait
	case b.reach == nowhere:
		return unix.EACCES
	}
	return nil
}

// connectUnix keeps Unix sockets to those in writable folders.
func (b *broker) connectUnix(r *request, addr []byte) error {
	if addr[2] == 0 {
		if b.reach != ownLoopback { // abstract names belong to the network namespace
			return unix.EACCES
		}
		return r.connect(addr)
	}
	fd, path, err := r.open(unix.AT_FDCWD, cString(addr[2:]), 0)
	if err != nil {
		return err
	}
	defer closeFD(fd)
	if b.rules.at(path).access != write && !b.jail.madeInTemp(fd) {
		return unix.EACCES
	}
	return r.connect(append(addr[:2], ownDescriptor(fd)...))
}

// connect makes the caller's call for it, with an address that it can no longer change.
func (r *request) connect(addr []byte) error {
	socket, err := r.borrow(int(int32(r.args[0])))
	if err != nil {
		return err
	}
	defer closeFD(socket)
	_, _, errno := unix.Syscall(unix.SYS_CONNECT, uintptr(socket), uintptr(unsafe.Pointer(&addr[0])), uintptr(len(addr)))
	if errno != 0 {
		return errno
	}
	return nil
}

// serverAt returns the part of the command's gateway that stands at an address, or nil.
func (b *broker) serverAt(to netip.AddrPort) func(net.Conn) {
	if b.gateway == nil {
		return nil
	}
	if h, ok := b.gateway.listener.(*handoff); ok && to == handoffAddress() {
		return h.offer
	}
	for _, host := range b.gateway.loopbackHosts() {
		if b.reach == nowhere && to == addressOf(host) {
			return func(conn net.Conn) { proxy.Relay(b.jail.open, conn, host) }
		}
	}
	return nil
}

// connectInProcess replaces the caller's socket with one that is connected to dsr. That also works where
// dsr may not touch the caller's own socket, as in Docker.
func (b *broker) connectInProcess(r *request, serve func(net.Conn)) error {
	theirs := uint32(r.args[0])
	flags, err := r.descriptorFlags(theirs)
	if err != nil {
		return err
	}
	fd, err := loopbackSocket(0)
	if err != nil {
		return err
	}
	defer closeFD(fd)
	conn, err := acceptFrom(fd)
	if err != nil {
		return err
	}
	go serve(conn)
	_ = unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1) // the caller's own options are lost
	if err := unix.SetNonblock(fd, flags&unix.O_NONBLOCK != 0); err != nil {
		return err
	}
	_, err = b.give(r, addFD{
		flags: unix.SECCOMP_ADDFD_FLAG_SETFD, from: uint32(fd), to: theirs, fileFlags: uint32(flags & unix.O_CLOEXEC),
	})
	return err
}

// descriptorFlags returns the flags with which one of the caller's descriptors is open.
func (r *request) descriptorFlags(fd uint32) (uint64, error) {
	for line := range strings.Lines(readSmall(fmt.Sprintf("/proc/%d/fdinfo/%d", r.thread, fd))) {
		if octal, ok := strings.CutPrefix(line, "flags:"); ok {
			return strconv.ParseUint(strings.TrimSpace(octal), 8, 64)
		}
	}
	return 0, unix.EBADF
}

// acceptFrom connects a socket to this process, and returns the other end.
func acceptFrom(fd int) (net.Conn, error) {
	listener, err := net.ListenTCP("tcp4", net.TCPAddrFromAddrPort(netip.AddrPortFrom(localhost(), 0)))
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	to := &unix.SockaddrInet4{Addr: localhost().As4(), Port: listener.Addr().(*net.TCPAddr).Port}
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		err = unix.Connect(fd, to)
	}
	if err != nil && !errors.Is(err, unix.EISCONN) {
		return nil, err
	}
	name, err := unix.Getsockname(fd)
	if err != nil {
		return nil, err
	}
	from := netip.AddrPortFrom(localhost(), uint16(name.(*unix.SockaddrInet4).Port))
	for {
		conn, err := listener.Accept()
		if err != nil || conn.RemoteAddr().String() == from.String() {
			return conn, err
		}
		_ = conn.Close() // another program came first
	}
}

// A handoff is a listener that takes its connections from the broker.
type handoff struct {
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

func newHandoff() *handoff {
	return &handoff{conns: make(chan net.Conn), closed: make(chan struct{})}
}

// handoffAddress is where commands are told that the proxy is. No real server is likely to be there.
func handoffAddress() netip.AddrPort {
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 'd', 's', 'r'}), 3128)
}

func (*handoff) Addr() net.Addr { return net.TCPAddrFromAddrPort(handoffAddress()) }

func (h *handoff) Accept() (net.Conn, error) {
	select {
	case conn := <-h.conns:
		return conn, nil
	case <-h.closed:
		return nil, net.ErrClosed
	}
}

func (h *handoff) Close() error {
	h.once.Do(func() { close(h.closed) })
	return nil
}

func (h *handoff) offer(conn net.Conn) {
	select {
	case h.conns <- conn:
	case <-h.closed:
		_ = conn.Close()
	}
}
