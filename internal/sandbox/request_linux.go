package sandbox

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// A request is a system call that waits for the broker's answer: the kernel's
// struct seccomp_notif.
type request struct {
	id     uint64
	thread uint32
	_      uint32
	trap   uint32
	_      uint32
	_      uint64
	args   [6]uint64
}

// read returns up to size bytes of the caller's memory.
func (r *request) read(address uint64, size int) []byte {
	if size == 0 {
		return nil
	}
	buf := make([]byte, size)
	to := []unix.Iovec{{Base: &buf[0], Len: uint64(size)}}
	from := []unix.RemoteIovec{{Base: uintptr(address), Len: size}}
	n, _ := unix.ProcessVMReadv(int(r.thread), to, from, 0)
	return buf[:max(n, 0)]
}

func cString(data []byte) string {
	text, _, _ := bytes.Cut(data, []byte{0})
	return string(text)
}

// target returns the real path that a call is about, or "" if it can't be told.
func (r *request) target(call fileCall, onLink bool) string {
	dir, name, flags := unix.AT_FDCWD, "", 0
	if call.dir != none {
		dir = int(int32(r.args[call.dir]))
	}
	if call.path != none && r.args[call.path] != 0 {
		name = cString(r.read(r.args[call.path], unix.PathMax))
	}
	if name == "" && dir == unix.AT_FDCWD {
		return ""
	}
	if name != "" && (onLink || call.onLink) {
		flags = unix.O_NOFOLLOW
	}
	var base string
	fd, path, err := r.open(dir, name, flags)
	if err == unix.ENOENT { // it is about to be made
		name, base = filepath.Split(name)
		fd, path, err = r.open(dir, name, 0)
	}
	if err != nil {
		return ""
	}
	closeFD(fd)
	return filepath.Join(path, base)
}

// open finds a file as the caller would, and returns a handle and its real path.
func (r *request) open(dir int, name string, flags int) (fd int, path string, err error) {
	from := fmt.Sprintf("/proc/%d/", r.thread)
	switch rest, own := strings.CutPrefix(name, "/proc/self/"); {
	case own:
		from += rest
	case strings.HasPrefix(name, "/"):
		from += "root" + name
	case dir == unix.AT_FDCWD:
		from += "cwd/" + name
	default:
		from += strings.TrimSuffix(fmt.Sprintf("fd/%d/%s", dir, name), "/")
	}
	fd, err = unix.Open(from, unix.O_PATH|unix.O_CLOEXEC|flags, 0)
	if err != nil {
		return 0, "", err
	}
	path, _ = os.Readlink(ownDescriptor(fd)) // "" is writable nowhere
	return fd, path, nil
}

func ownDescriptor(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

// borrow returns a copy of one of the caller's descriptors.
func (r *request) borrow(fd int) (int, error) {
	_, status, _ := strings.Cut(readSmall(fmt.Sprintf("/proc/%d/status", r.thread)), "\nTgid:")
	var pid int
	if _, err := fmt.Sscan(status, &pid); err != nil {
		return 0, err
	}
	process, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return 0, err
	}
	defer closeFD(process)
	return unix.PidfdGetfd(process, fd, 0)
}
