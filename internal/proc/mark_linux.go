package proc

import (
	"math/rand/v2"
	"os"
	"strconv"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// A Mark picks out some processes, wherever in the process tree they have gone. It is kept as their limit
// on file locks, which Linux doesn't enforce and every child inherits. In decimal that limit has nine digits
// for the supervisor, five for the mark and four for a part of it.
type Mark struct {
	low, span uint64 // it covers the limits from low up to low+span
}

const (
	markSpan       = 1e4
	supervisorSpan = 1e9
)

// marks are those of one supervisor.
type marks struct {
	prefix uint64
	made   atomic.Uint64
}

// choose picks the digits with which all the marks start, and returns them.
func (m *marks) choose() string {
	m.prefix = 1e8 + rand.Uint64N(9e8)
	return strconv.FormatUint(m.prefix, 10)
}

// NewMark returns a mark whose processes are killed if dsr dies.
func (s *Supervisor) NewMark() Mark {
	return Mark{s.marks.prefix*supervisorSpan + s.marks.made.Add(1)*markSpan%supervisorSpan, markSpan}
}

// Part returns the nth of the marks that m covers.
func (m Mark) Part(n uint64) Mark { return Mark{m.low + n%m.span, 1} }

// Limit returns the value of RLIMIT_LOCKS that gives a process the mark.
func (m Mark) Limit() unix.Rlimit { return unix.Rlimit{Cur: m.low, Max: unix.RLIM_INFINITY} }

// Covers reports whether a process bears the mark.
func (m Mark) Covers(pid int) bool {
	var limit unix.Rlimit
	err := unix.Prlimit(pid, unix.RLIMIT_LOCKS, nil, &limit)
	return err == nil && limit.Cur-m.low < m.span
}

// Processes returns the ids of the processes that bear the mark.
func (m Mark) Processes() []int {
	var pids []int
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil && m.Covers(pid) {
			pids = append(pids, pid)
		}
	}
	return pids
}

// Kill kills the processes that bear the mark. It looks again until it finds no more, since they may be
// forking, and then gives each a moment to be gone.
func (m Mark) Kill() {
	killed := map[int]bool{}
	for before := -1; len(killed) > before; {
		before = len(killed)
		for _, pid := range m.Processes() {
			killed[pid] = true
			_ = unix.Kill(pid, unix.SIGKILL) // it may have just ended
		}
	}
	for pid := range killed {
		awaitExit(pid)
	}
}

func awaitExit(pid int) {
	fd, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return
	}
	const milliseconds = 1000
	for err = unix.EINTR; err == unix.EINTR; {
		_, err = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, milliseconds)
	}
	_ = unix.Close(fd)
}
