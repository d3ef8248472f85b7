package sandbox

// Layers are the folders that an [Overlay] is made of. All lie on one disk.
type Layers struct {
	// Lower are never written. The first that has a file decides.
	Lower []string
	// Upper takes every change.
	Upper string
	// Work is scratch space for the kernel. It is made anew for each mount.
	Work string
}
