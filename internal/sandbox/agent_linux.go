package sandbox

import "golang.org/x/sys/unix"

// with returns the host as it is under other options.
func (h *host) with(opts Options) (*host, error) {
	if opts.Off {
		return newHost(opts)
	}
	return probeHost(opts, h.landlock)
}

// open adds the steps that replace stdin and stdout.
func (s streams) open(p *program) {
	if s.stdin != nil {
		p.call("open stdin", unix.SYS_DUP3, s.stdin.Fd(), 0)
		p.call("open stdout", unix.SYS_DUP3, s.stdout.Fd(), 1)
	}
}
