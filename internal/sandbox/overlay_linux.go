package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"dsr/internal/fsutil"
)

// An Overlay is a copy-on-write folder. It is mounted in a namespace that only
// dsr's descriptors keep alive, so a kill leaves nothing mounted, and its changes
// stay on disk in the upper layer.
type Overlay struct {
	userNS, mountNS, folder int
}

// overlayOptions keep the upper layer readable without the kernel: whole files,
// whiteouts and opaque folders. Without "volatile", each unmount would wait for
// the whole disk to be written out.
const overlayOptions = "userxattr,index=off,volatile"

// MountOverlay shows the layers as one folder at dir. Only [Overlay.Path],
// [Overlay.Run] and the cells of a [Tree] lead there.
func MountOverlay(dir string, layers Layers) (*Overlay, error) {
	// Without extended attributes the mount succeeds, and replacing a folder fails later.
	err := unix.Setxattr(layers.Upper, "user.dsr", nil, 0)
	if err != nil {
		return nil, fmt.Errorf("mark %s: %w", layers.Upper, err)
	}
	err = errors.Join(fsutil.RemoveAll(layers.Work), os.Mkdir(layers.Work, 0o700))
	if err != nil {
		return nil, err
	}
	sockets, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer closeFD(sockets[0])
	defer closeFD(sockets[1])

	flags := unix.CLONE_NEWNS | userNamespace()
	p := newProgram(flags)
	p.call("keep the socket", unix.SYS_DUP3, uintptr(sockets[1]), 0)
	enterNamespaces(p, flags)
	p.call("enter "+dir, unix.SYS_CHDIR, p.text(dir))
	options := overlayOptions + "," + layers.options(dir)
	p.call("mount an overlay", unix.SYS_MOUNT, p.text("dsr"), p.text(dir), p.text("overlay"), 0, p.text(options))
	for _, path := range []string{"/proc/self/ns/user", "/proc/self/ns/mnt", dir} {
		p.call("open "+path, unix.SYS_OPENAT, atCWD, p.text(path), unix.O_RDONLY)
	}
	sendDescriptors(p, 0, firstFD, firstFD+1, firstFD+2)
	pid, err := p.run()
	if err != nil {
		return nil, err
	}
	reap(pid)
	fds, err := receiveDescriptors(sockets[0], 3)
	if err != nil {
		return nil, err
	}
	return &Overlay{userNS: fds[0], mountNS: fds[1], folder: fds[2]}, nil
}

// options names the layers as seen from dir, since the kernel takes few bytes of options.
func (l Layers) options(dir string) string {
	escape := strings.NewReplacer(`\`, `\\`, ",", `\,`, ":", `\:`)
	name := func(path string) string {
		relative, _ := filepath.Rel(dir, path) // both are absolute
		return escape.Replace(relative)
	}
	lower := make([]string, len(l.Lower))
	for i, path := range l.Lower {
		lower[i] = name(path)
	}
	return fmt.Sprintf("lowerdir=%s,upperdir=%s,workdir=%s", strings.Join(lower, ":"), name(l.Upper), name(l.Work))
}

func sendDescriptors(p *program, socket uintptr, fds ...int) {
	rights := unix.UnixRights(fds...)
	message := unix.Msghdr{Control: &rights[0]}
	message.SetControllen(len(rights))
	p.call("send descriptors", unix.SYS_SENDMSG, socket, ref(p, message))
}

func receiveDescriptors(socket, count int) ([]int, error) {
	control := make([]byte, unix.CmsgSpace(count*int(unsafe.Sizeof(int32(0)))))
	_, size, flags, _, err := unix.Recvmsg(socket, nil, control, unix.MSG_DONTWAIT|unix.MSG_CMSG_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("receive descriptors: %w", err)
	}
	if flags&unix.MSG_CTRUNC != 0 {
		return nil, fmt.Errorf("receive descriptors: %w", unix.EMFILE)
	}
	messages, err := unix.ParseSocketControlMessage(control[:size])
	if err != nil {
		return nil, err
	}
	return unix.ParseUnixRights(&messages[0])
}

// Path returns the name by which this process reaches the overlay's files. It
// goes through a link in /proc that must not be resolved.
func (o *Overlay) Path() string { return ownDescriptor(o.folder) }

// Close unmounts the overlay, once its cells are closed too.
func (o *Overlay) Close() {
	for _, fd := range []int{o.folder, o.mountNS, o.userNS} {
		closeFD(fd)
	}
}

// join adds the steps that put a process where the overlay is mounted.
func (o *Overlay) join(p *program) {
	if userNamespace() != 0 {
		p.call("join the tree's users", unix.SYS_SETNS, uintptr(o.userNS), unix.CLONE_NEWUSER)
	}
	p.call("join the tree's mounts", unix.SYS_SETNS, uintptr(o.mountNS), unix.CLONE_NEWNS)
}

// Run is [exec.Cmd.Run], unconfined, where the overlay is mounted. It goes by the
// command's Path, Args, Env, Dir and three streams. When ctx ends or dsr dies,
// the program gets SIGTERM.
func (o *Overlay) Run(ctx context.Context, cmd *exec.Cmd) error {
	p := newProgram(0)
	o.join(p)
	p.call("setpgid", unix.SYS_SETPGID, 0, 0)
	p.call("end with dsr", unix.SYS_PRCTL, unix.PR_SET_PDEATHSIG, uintptr(unix.SIGTERM))
	p.call("enter "+cmd.Dir, unix.SYS_CHDIR, p.text(cmd.Dir))
	var streams [3]*os.File
	for i := range streams {
		fd, err := unix.MemfdCreate("stream", unix.MFD_CLOEXEC)
		if err != nil {
			return err
		}
		streams[i] = os.NewFile(uintptr(fd), "stream")
		defer streams[i].Close()
		p.call("open a stream", unix.SYS_DUP3, uintptr(fd), uintptr(i))
	}
	if cmd.Stdin != nil {
		if _, err := io.Copy(io.NewOffsetWriter(streams[0], 0), cmd.Stdin); err != nil {
			return err
		}
	}
	p.exec(append([]string{cmd.Path}, cmd.Args[1:]...), cmd.Environ())

	state, err := runToEnd(ctx, p)
	if err != nil {
		return err
	}
	err = errors.Join(copyFromStart(cmd.Stdout, streams[1]), copyFromStart(cmd.Stderr, streams[2]))
	if err == nil && !state.Success() {
		return &exec.ExitError{ProcessState: state}
	}
	return err
}

func runToEnd(ctx context.Context, p *program) (*os.ProcessState, error) {
	// A child is signalled when the thread that started it ends, so hold on to it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	pid, err := p.run()
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { _ = unix.Kill(-pid, unix.SIGTERM) })
	defer stop()
	process, _ := os.FindProcess(pid) // never fails on Unix
	return process.Wait()
}

func copyFromStart(w io.Writer, file *os.File) error {
	if w == nil {
		return nil
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	_, err := io.Copy(w, file)
	return err
}

// IsOpaque reports whether a folder of a layer hides those of its name in the layers below.
func IsOpaque(dir string) bool {
	var value [1]byte
	size, err := unix.Lgetxattr(dir, "user.overlay.opaque", value[:])
	return err == nil && size == 1 && value[0] == 'y'
}
