package sandbox

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_AARCH64

var openCalls = []fileCall{{unix.SYS_OPENAT, 0, 1, 2, false}}

var olderAttributeCalls, olderAccessCalls, olderNameCalls []fileCall

var renameTraps = []uint32{unix.SYS_RENAMEAT, unix.SYS_RENAMEAT2}
