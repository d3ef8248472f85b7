package sandbox

// KeepsCellsApart reports whether commands in different cells share no port and no writable
// folder but build caches, so that they can run at once without disturbing each other.
func (s *Sandbox) KeepsCellsApart() bool {
	if s.opts.Off || len(s.opts.AllowWrite) > 0 {
		return false
	}
	reach := s.host.reach(s.opts.AllowNetwork)
	return reach == ownLoopback || reach == nowhere
}
