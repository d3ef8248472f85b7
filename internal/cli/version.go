package cli

import "runtime/debug"

// Version returns the version that a release build stamped or, failing that, the
// one that the Go toolchain recorded.
func Version(stamped string) string {
	if stamped != "" {
		return stamped
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}
