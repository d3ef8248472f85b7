package sandbox

// with returns the host as it is under other options.
func (*host) with(opts Options) (*host, error) { return newHost(opts) }

// descriptors returns stdin, stdout and stderr, given the usual input and output.
func (s streams) descriptors(input, output int) []uintptr {
	if s.stdin == nil {
		return []uintptr{uintptr(input), uintptr(output), uintptr(output)}
	}
	return []uintptr{s.stdin.Fd(), s.stdout.Fd(), uintptr(output)}
}
