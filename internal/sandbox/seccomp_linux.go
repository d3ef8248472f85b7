package sandbox

import (
	"math"
	"os"

	"golang.org/x/sys/unix"
)

const (
	allow  = unix.SECCOMP_RET_ALLOW
	askDsr = unix.SECCOMP_RET_USER_NOTIF

	socketKindMask = 0xf // the rest of the argument is flags
)

func fail(errno unix.Errno) uint32 { return unix.SECCOMP_RET_ERRNO | uint32(errno) }

// A watch says which calls on files the broker sees.
type watch struct{ writes, renames bool }

// filter returns the seccomp program for a command.
func (h *host) filter(network reach, watched watch) filter {
	f := newFilter()
	// io_uring would get round the filter, and the kernel's keyrings hold secrets.
	for _, trap := range []uint32{unix.SYS_IO_URING_SETUP, unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY} {
		f.on(trap, fail(unix.ENOSYS))
	}
	f.on(unix.SYS_IOCTL, fail(unix.EPERM), is(1, unix.TIOCSTI))
	// A child of dsr's that dsr doesn't know of would never be reaped, and its
	// cell could never close. The flags of clone3 are out of a filter's sight.
	f.on(unix.SYS_CLONE, fail(unix.EPERM), anyOf(0, unix.CLONE_PARENT))
	f.on(unix.SYS_CLONE3, fail(unix.ENOSYS))
	// A process may change neither its mark nor the limits of another.
	f.on(unix.SYS_SETRLIMIT, fail(unix.EPERM), is(0, unix.RLIMIT_LOCKS))
	f.on(unix.SYS_PRLIMIT64, allow, is(2, 0), test{offset: argOffset(2) + 4})
	f.on(unix.SYS_PRLIMIT64, fail(unix.EPERM), is(1, unix.RLIMIT_LOCKS))
	h.filterSockets(&f, network)
	if !h.namespaces {
		f.on(unix.SYS_PRLIMIT64, fail(unix.EPERM), anyOf(0, math.MaxUint32))
		h.filterSignals(&f)
		h.filterFiles(&f)
	}
	if h.opts.agent && h.brokered && !h.namespaces {
		for _, call := range accessCalls {
			f.on(call.trap, askDsr)
		}
	}
	if watched.renames {
		for _, trap := range renameTraps {
			f.on(trap, askDsr)
		}
	}
	if watched.writes {
		for _, call := range nameCalls {
			f.on(call.trap, askDsr)
		}
		for _, call := range openCalls {
			f.on(call.trap, askDsr, anyOf(call.flags, unix.O_ACCMODE|unix.O_CREAT|unix.O_TRUNC))
		}
	}
	return append(f, ret(allow))
}

func (h *host) filterSockets(f *filter, network reach) {
	local, stream := is(0, unix.AF_UNIX), masked(1, socketKindMask, unix.SOCK_STREAM)
	if h.landlock >= abiSockets {
		f.on(unix.SYS_SOCKET, allow, local)
	} else {
		// A datagram can be sent to any path, with no connect to check.
		for _, kind := range []test{stream, masked(1, socketKindMask, unix.SOCK_SEQPACKET)} {
			f.on(unix.SYS_SOCKETPAIR, allow, kind)
			if h.borrows {
				f.on(unix.SYS_SOCKET, allow, local, kind)
			}
		}
		f.on(unix.SYS_SOCKETPAIR, fail(unix.EACCES))
	}
	if h.brokered && (h.brokersUnixSockets() || network == hostLoopback || network == nowhere) {
		f.on(unix.SYS_CONNECT, askDsr)
	}
	f.on(unix.SYS_SOCKET, allow, is(0, unix.AF_NETLINK), is(2, unix.NETLINK_ROUTE))
	switch network {
	case ownLoopback, everywhere:
		f.on(unix.SYS_SOCKET, allow, is(0, unix.AF_INET))
		f.on(unix.SYS_SOCKET, allow, is(0, unix.AF_INET6))
		f.on(unix.SYS_SOCKET, allow, is(0, unix.AF_NETLINK), is(2, unix.NETLINK_SOCK_DIAG))
	case hostLoopback:
		// Only a TCP socket of IPv4 can't be untied from the loopback device.
		f.on(unix.SYS_SOCKET, askDsr, is(0, unix.AF_INET))
		f.on(unix.SYS_SOCKET, fail(unix.EAFNOSUPPORT), is(0, unix.AF_INET6))
	case nowhere:
		if h.brokered { // the command may have a proxy, and otherwise dsr sees the refusal
			f.on(unix.SYS_SOCKET, askDsr, is(0, unix.AF_INET))
			// With this flag, a send would connect without the broker.
			f.on(unix.SYS_SENDTO, fail(unix.EOPNOTSUPP), anyOf(3, unix.MSG_FASTOPEN))
			f.on(unix.SYS_SENDMSG, fail(unix.EOPNOTSUPP), anyOf(2, unix.MSG_FASTOPEN))
			f.on(unix.SYS_SENDMMSG, fail(unix.EOPNOTSUPP), anyOf(3, unix.MSG_FASTOPEN))
		}
	}
	f.on(unix.SYS_SOCKET, fail(unix.EACCES))
}

func (h *host) brokersUnixSockets() bool { return h.borrows && h.landlock < abiSockets }

// filterSignals keeps signals within a cell that has no process namespace.
func (h *host) filterSignals(f *filter) {
	if h.brokered {
		f.on(unix.SYS_KILL, askDsr)
	}
	if h.landlock >= abiScopes {
		return
	}
	f.on(unix.SYS_TGKILL, allow, is(2, uint32(unix.SIGURG))) // Go's runtime sends many
	for _, trap := range []uint32{
		unix.SYS_KILL, unix.SYS_TKILL, unix.SYS_TGKILL, unix.SYS_RT_SIGQUEUEINFO, unix.SYS_RT_TGSIGQUEUEINFO,
	} {
		if h.brokered {
			f.on(trap, askDsr)
			continue
		}
		for _, target := range []int{os.Getpid(), -unix.Getpgrp(), -1} {
			f.on(trap, fail(unix.EPERM), is(0, uint32(target)))
		}
	}
	f.on(unix.SYS_PIDFD_SEND_SIGNAL, fail(unix.ENOSYS))
	// The owner of a descriptor gets a signal when it is ready.
	const fioSetOwn = 0x8901
	f.on(unix.SYS_FCNTL, fail(unix.EPERM), is(1, unix.F_SETOWN))
	f.on(unix.SYS_FCNTL, fail(unix.EPERM), is(1, unix.F_SETOWN_EX))
	f.on(unix.SYS_IOCTL, fail(unix.EPERM), is(1, fioSetOwn))
	f.on(unix.SYS_IOCTL, fail(unix.EPERM), is(1, unix.SIOCSPGRP))
}

// filterFiles covers the changes to files that Landlock doesn't.
func (h *host) filterFiles(f *filter) {
	if h.brokered {
		for _, call := range attributeCalls {
			f.on(call.trap, askDsr)
		}
	}
	if h.landlock >= abiTruncate {
		return
	}
	f.on(unix.SYS_TRUNCATE, fail(unix.EACCES))
	f.on(unix.SYS_OPENAT2, fail(unix.ENOSYS))
	for _, call := range openCalls {
		for _, mode := range []uint32{unix.O_RDONLY, unix.O_ACCMODE} {
			f.on(call.trap, fail(unix.EACCES), masked(call.flags, unix.O_ACCMODE|unix.O_TRUNC, mode|unix.O_TRUNC))
		}
	}
}

// A filter is a classic BPF program in which the first case that matches decides.
type filter []unix.SockFilter

// A test compares a word of a call's data, less the ignored bits, with a value.
type test struct {
	offset, ignored, value uint32
	negated                bool
}

func argOffset(arg int) uint32 { return uint32(16 + 8*arg) }

func is(arg int, value uint32) test { return test{offset: argOffset(arg), value: value} }

func anyOf(arg int, bits uint32) test {
	return test{offset: argOffset(arg), ignored: ^bits, negated: true}
}

func masked(arg int, mask, value uint32) test {
	return test{offset: argOffset(arg), ignored: ^mask, value: value}
}

const (
	trapOffset = 0
	archOffset = 4
	jumpIf     = unix.BPF_JMP | unix.BPF_JEQ
)

func load(offset uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
}

func ret(verdict uint32) unix.SockFilter { return unix.SockFilter{Code: unix.BPF_RET, K: verdict} }

// newFilter refuses the calls of other ABIs, which are numbered differently.
func newFilter() filter {
	const x32Bit = 1 << 30
	return filter{
		load(archOffset),
		{Code: jumpIf, K: auditArch, Jf: 2},
		load(trapOffset),
		{Code: unix.BPF_JMP | unix.BPF_JGE, K: x32Bit, Jf: 1},
		ret(fail(unix.ENOSYS)),
	}
}

// on adds a case: a call that passes all the tests gets the verdict.
func (f *filter) on(trap, verdict uint32, tests ...test) {
	body := filter{ret(verdict)}
	for _, t := range tests {
		check := filter{load(t.offset)}
		if t.ignored != 0 {
			check = append(check, unix.SockFilter{Code: unix.BPF_ALU | unix.BPF_AND, K: ^t.ignored})
		}
		jump := unix.SockFilter{Code: jumpIf, K: t.value, Jf: uint8(len(body))}
		if t.negated {
			jump.Jt, jump.Jf = jump.Jf, 0
		}
		body = append(append(check, jump), body...)
	}
	if len(tests) > 0 {
		body = append(body, load(trapOffset)) // for the next case
	}
	*f = append(append(*f, unix.SockFilter{Code: jumpIf, K: trap, Jf: uint8(len(body))}), body...)
}
