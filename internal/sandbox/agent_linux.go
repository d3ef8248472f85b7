package sandbox

import (
	"slices"

	"golang.org/x/sys/unix"
)

// with returns the host as it is under other options.
func (h *host) with(opts Options) (*host, error) {
	if opts.Off {
		return newHost(opts)
	}
	return probeHost(opts, h.landlock)
}

// answerForAccess tells an agent that a hidden file is not there, as a mount would. Landlock only keeps
// it from being read, and an agent that finds settings which it can't read won't start.
func (b *broker) answerForAccess(r *request, call fileCall) error {
	path := r.target(call, false)
	opensBelow := func(below rule) bool { return below.access != hide && within(below.path, path) }
	if path != "" && b.rules.at(path).access == hide && !slices.ContainsFunc(b.rules, opensBelow) {
		return unix.ENOENT
	}
	return errProceed
}

// open adds the steps that replace stdin and stdout.
func (s streams) open(p *program) {
	if s.stdin != nil {
		p.call("open stdin", unix.SYS_DUP3, s.stdin.Fd(), 0)
		p.call("open stdout", unix.SYS_DUP3, s.stdout.Fd(), 1)
	}
}
