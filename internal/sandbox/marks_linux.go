package sandbox

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"
)

// A mark picks out the processes of one cell or command, wherever in the
// process tree they have gone. It is kept as their limit on file locks, which
// Linux doesn't enforce, every child inherits, and the seccomp filter won't let
// them change. In decimal it has nine digits for the run, five for the cell and
// four for the command; a mark covers the values from low up to low+span.
type mark struct{ low, span uint64 }

const (
	cellSpan = 1e4
	runSpan  = 1e9
)

func (m mark) command(n uint64) mark { return mark{m.low + n%m.span, 1} }

func (m mark) apply(p *program) {
	p.try(unix.SYS_PRLIMIT64, 0, unix.RLIMIT_LOCKS, ref(p, unix.Rlimit{Cur: m.low, Max: unix.RLIM_INFINITY}))
}

func (m mark) covers(pid int) bool {
	var limit unix.Rlimit
	return unix.Prlimit(pid, unix.RLIMIT_LOCKS, nil, &limit) == nil && limit.Cur-m.low < m.span
}

func (m mark) processes() []int {
	var pids []int
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil && m.covers(pid) {
			pids = append(pids, pid)
		}
	}
	return pids
}

// kill looks again until it finds no more, since they may be forking, and then
// gives each a moment to be gone.
func (m mark) kill() {
	killed := map[int]bool{}
	for before := -1; len(killed) > before; {
		before = len(killed)
		for _, pid := range m.processes() {
			killed[pid] = true
			_ = unix.Kill(pid, unix.SIGKILL) // it may have just ended
		}
	}
	for pid := range killed {
		if fd, err := unix.PidfdOpen(pid, 0); err == nil {
			for err = unix.EINTR; err == unix.EINTR; {
				_, err = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 1000)
			}
			closeFD(fd)
		}
	}
}

// A keeper ends a run's processes and removes its temp folder if dsr is killed.
type keeper struct {
	run      uint64
	cells    atomic.Uint64
	lifeline *os.File // reaches its end when dsr has gone
	held     *os.File
	watcher  *exec.Cmd
}

// watchScript waits for dsr to go, kills what bears the run's mark and removes
// the temp folder.
const watchScript = `read _
for _ in 1 2 3 4 5 6 7 8 9 10; do
	pids=$(grep -ls "^Max file locks  *$1[0-9]\{9\} " /proc/[0-9]*/limits | cut -d/ -f3)
	[ "$pids" ] || break
	kill -9 $pids
done
chmod -R u+rwX "$2"
rm -rf "$2"`

func (k *keeper) start(temp string) error {
	k.run = 1e8 + rand.Uint64N(9e8)
	var err error
	if k.lifeline, k.held, err = os.Pipe(); err != nil {
		return err
	}
	watcher := exec.Command("/bin/sh", "-c", watchScript, "dsr-watch", strconv.FormatUint(k.run, 10), temp)
	watcher.Stdin, watcher.Dir = k.lifeline, "/"
	watcher.Env = []string{"PATH=/usr/bin:/bin:/run/current-system/sw/bin"}
	watcher.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err = watcher.Start(); err == nil {
		k.watcher = watcher
	}
	return err
}

func (k *keeper) nextCell() mark {
	return mark{k.run*runSpan + k.cells.Add(1)*cellSpan%runSpan, cellSpan}
}

// stop is for when every cell has been closed, so errors don't matter.
func (k *keeper) stop() {
	if k.watcher != nil {
		_ = k.watcher.Process.Kill()
		_ = k.watcher.Wait()
	}
	_, _ = k.lifeline.Close(), k.held.Close()
}
