package sandbox

import "golang.org/x/sys/unix"

// A fileCall is a system call that names a file, and which arguments do so.
type fileCall struct {
	trap             uint32
	dir, path, flags int
	onLink           bool // it acts on a symlink itself
}

const none = -1

// attributeCalls change a file's mode, owner, times or extended attributes.
var attributeCalls = append([]fileCall{
	{unix.SYS_FCHMOD, 0, none, none, false},
	{unix.SYS_FCHMODAT, 0, 1, none, false},
	{unix.SYS_FCHMODAT2, 0, 1, 3, false},
	{unix.SYS_FCHOWN, 0, none, none, false},
	{unix.SYS_FCHOWNAT, 0, 1, 4, false},
	{unix.SYS_UTIMENSAT, 0, 1, 3, false},
	{unix.SYS_SETXATTR, none, 0, none, false},
	{unix.SYS_LSETXATTR, none, 0, none, true},
	{unix.SYS_FSETXATTR, 0, none, none, false},
	{unix.SYS_SETXATTRAT, 0, 1, 2, false},
	{unix.SYS_REMOVEXATTR, none, 0, none, false},
	{unix.SYS_LREMOVEXATTR, none, 0, none, true},
	{unix.SYS_FREMOVEXATTR, 0, none, none, false},
	{unix.SYS_REMOVEXATTRAT, 0, 1, 2, false},
}, olderAttributeCalls...)

// accessCalls ask whether a file is there.
var accessCalls = append([]fileCall{
	{unix.SYS_FACCESSAT, 0, 1, none, false},
	{unix.SYS_FACCESSAT2, 0, 1, none, false},
}, olderAccessCalls...)

// nameCalls remove, move or link a name. A rename is listed for each of its ends.
var nameCalls = append([]fileCall{
	{unix.SYS_UNLINKAT, 0, 1, none, true},
	{unix.SYS_RENAMEAT, 0, 1, none, true},
	{unix.SYS_RENAMEAT, 2, 3, none, true},
	{unix.SYS_RENAMEAT2, 0, 1, none, true},
	{unix.SYS_RENAMEAT2, 2, 3, none, true},
	{unix.SYS_LINKAT, 2, 3, none, true},
	{unix.SYS_SYMLINKAT, 1, 2, none, true},
}, olderNameCalls...)
