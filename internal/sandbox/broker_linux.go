package sandbox

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"unsafe"

	"dsr/internal/fsutil"
	"dsr/internal/proc"

	"golang.org/x/sys/unix"
)

// A broker decides the calls of one command that neither the filter nor this
// kernel's Landlock can judge alone.
type broker struct {
	jail     *jail
	rules    rules
	reach    reach
	watched  watch
	mark     proc.Mark
	gateway  *gateway // may be nil
	listener *os.File

	refusedNetwork atomic.Bool
}

// startBroker serves the listener of a command's seccomp filter.
func (j *jail) startBroker(l launch, mark proc.Mark, watched watch, listener int) *broker {
	_ = unix.SetNonblock(listener, true) // so that waiting on it holds no thread
	b := &broker{jail: j, rules: l.rules, reach: j.host.reach(l.network), watched: watched, mark: mark, gateway: l.gateway}
	b.listener = os.NewFile(uintptr(listener), "seccomp")
	go b.serve()
	return b
}

// A response is the kernel's struct seccomp_notif_resp.
type response struct {
	id    uint64
	value int64
	errno int32
	flags uint32
}

// errProceed lets the kernel carry out a call as it was made.
var errProceed = errors.New("proceed")

// serve answers until the command's last process, or the cell, has ended.
func (b *broker) serve() {
	hangUp := func() { _ = b.listener.Close() }
	defer hangUp()
	defer context.AfterFunc(b.jail.open, hangUp)()
	conn, _ := b.listener.SyscallConn()
	_ = conn.Read(func(uintptr) (done bool) {
		for {
			if events := b.events(); events&unix.POLLIN == 0 {
				return events != 0
			}
			r := new(request)
			if _, err := b.control(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(r)); err == nil {
				go b.answer(r)
			}
		}
	})
}

// events has POLLIN if a request waits, and POLLHUP once no process is left.
func (b *broker) events() int16 {
	state := []unix.PollFd{{Events: unix.POLLIN, Revents: unix.POLLHUP}}
	conn, _ := b.listener.SyscallConn()
	_ = conn.Control(func(fd uintptr) { // it fails once serve has hung up
		state[0].Fd = int32(fd)
		for again := true; again; {
			_, err := unix.Poll(state, 0)
			again = err == unix.EINTR || state[0].Revents&unix.POLLERR != 0 // both mean a signal came
		}
	})
	return state[0].Revents
}

func (b *broker) control(op uintptr, arg unsafe.Pointer) (result uintptr, err error) {
	conn, _ := b.listener.SyscallConn()
	errno := unix.EINTR
	for err == nil && errno == unix.EINTR {
		err = conn.Control(func(fd uintptr) { result, _, errno = unix.Syscall(unix.SYS_IOCTL, fd, op, uintptr(arg)) })
	}
	if err == nil && errno != 0 {
		err = errno
	}
	return result, err
}

func (b *broker) answer(r *request) {
	reply := response{id: r.id}
	var err error
	switch r.trap {
	case unix.SYS_SOCKET:
		reply.value, err = b.socket(r)
	case unix.SYS_CONNECT:
		err = b.connect(r)
	case unix.SYS_KILL, unix.SYS_TKILL, unix.SYS_TGKILL, unix.SYS_RT_SIGQUEUEINFO, unix.SYS_RT_TGSIGQUEUEINFO:
		err = b.signal(r)
	default:
		err = b.answerForFile(r)
	}
	if errors.Is(err, errProceed) {
		reply.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	} else if err != nil {
		errno := unix.EACCES
		errors.As(err, &errno)
		reply.errno = -int32(errno)
	}
	_, _ = b.control(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&reply)) // the caller may have died
}

// signal lets a command signal the processes of its cell and no others.
func (b *broker) signal(r *request) error {
	target, scoped := int(int32(r.args[0])), b.jail.host.landlock >= abiScopes
	member := target
	if target < -1 { // a group can't span cells, as each command has its own session
		all := b.jail.mark.Processes()
		i := slices.IndexFunc(all, func(pid int) bool { group, _ := unix.Getpgid(pid); return group == -target })
		if i < 0 {
			return unix.ESRCH
		}
		member = all[i]
	}
	inCell := member > 0 && b.jail.mark.Covers(member)
	switch {
	case scoped && inCell && !b.mark.Covers(member): // Landlock would refuse another command's
		return unix.Kill(target, unix.Signal(int32(r.args[1])))
	case scoped, inCell, target == 0:
		return errProceed
	case unix.Kill(target, 0) == unix.ESRCH:
		return unix.ESRCH
	}
	return unix.EPERM
}

// changeFile refuses what Landlock lets by: a chmod, chown or touch outside the
// bounds, and a change to a protected path in the workspace. It stops mistakes;
// a program that swaps the path at the right moment gets past it.
func (b *broker) changeFile(r *request) error {
	for _, call := range attributeCalls {
		if call.trap != r.trap {
			continue
		}
		path := r.target(call, call.flags != none && r.args[call.flags]&unix.AT_SYMLINK_NOFOLLOW != 0)
		if fsutil.Exists(path) && b.sealed(path) && !within(path, "/dev/shm") && !within(path, "/dev/pts") {
			return unix.EROFS
		}
	}
	for _, call := range slices.Concat(nameCalls, openCalls) {
		if call.trap != r.trap {
			continue
		}
		path := r.target(call, false)
		if b.jail.bounds.at(path).path != "/" && b.sealed(path) {
			return unix.EROFS
		}
		if call.onLink && slices.Contains(b.jail.bounds.pinned(), rule{path, write}) {
			return unix.EBUSY
		}
	}
	return errProceed
}

// sealed reports whether mounts would have made path read-only. What was to be
// protected but didn't exist at first is left to the guard.
func (b *broker) sealed(path string) bool {
	rule := b.rules.at(path)
	if rule.access == read && b.jail.bounds.at(path).access == write {
		rule = b.rules.at(filepath.Dir(rule.path))
	}
	return rule.access != write
}
