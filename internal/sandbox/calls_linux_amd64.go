package sandbox

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_X86_64

var openCalls = []fileCall{{unix.SYS_OPENAT, 0, 1, 2, false}, {unix.SYS_OPEN, none, 0, 1, false}}

var olderAttributeCalls = []fileCall{
	{unix.SYS_CHMOD, none, 0, none, false},
	{unix.SYS_CHOWN, none, 0, none, false},
	{unix.SYS_LCHOWN, none, 0, none, true},
	{unix.SYS_UTIME, none, 0, none, false},
	{unix.SYS_UTIMES, none, 0, none, false},
	{unix.SYS_FUTIMESAT, 0, 1, none, false},
}

var olderAccessCalls = []fileCall{{unix.SYS_ACCESS, none, 0, none, false}}

var olderNameCalls = []fileCall{
	{unix.SYS_UNLINK, none, 0, none, true},
	{unix.SYS_RMDIR, none, 0, none, true},
	{unix.SYS_RENAME, none, 0, none, true},
	{unix.SYS_RENAME, none, 1, none, true},
	{unix.SYS_LINK, none, 1, none, true},
	{unix.SYS_SYMLINK, none, 1, none, true},
}

var renameTraps = []uint32{unix.SYS_RENAME, unix.SYS_RENAMEAT, unix.SYS_RENAMEAT2}
