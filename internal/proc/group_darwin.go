package proc

import "golang.org/x/sys/unix"

// macOS has nothing in which to keep a mark, so processes are known there by their group.
type marks struct{}

func (marks) choose() string { return "" }

// KillGroup kills a process group and whatever descends from it.
func KillGroup(group int) {
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	family := map[int32]bool{}
	for before := -1; len(family) > before; {
		before = len(family)
		for i := range all {
			if p := &all[i]; int(p.Eproc.Pgid) == group || family[p.Eproc.Ppid] {
				family[p.Proc.P_pid] = true
			}
		}
	}
	_ = unix.Kill(-group, unix.SIGKILL) // they may have just ended
	for pid := range family {
		_ = unix.Kill(int(pid), unix.SIGKILL)
	}
}
