package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// On macOS, mktemp and Java ignore $TMPDIR and use the user's folder under
// /var/folders. That one stays closed, since other programs keep their scripts
// and sockets there, so both are pointed at the cell's own folder instead.

// mktempWrapper gives the system's mktemp a template when it was given none.
const mktempWrapper = `#!/bin/sh
flags= prefix=tmp
while getopts :dqut: option; do
	case $option in
	t) prefix=$OPTARG ;;
	[dqu]) flags="$flags -$option" ;;
	*) exec /usr/bin/mktemp "$@" ;;
	esac
done
[ "$OPTIND" -gt $# ] || exec /usr/bin/mktemp "$@"
exec /usr/bin/mktemp $flags "${TMPDIR%/}/$prefix.XXXXXXXXXX"
`

// writeMktempWrapper puts the wrapper in a new folder, bin.
func writeMktempWrapper(bin string) error {
	if err := os.Mkdir(bin, 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(bin, "mktemp"), []byte(mktempWrapper), 0o700)
}

// honourTempDir returns env, changed so that mktemp and Java use its $TMPDIR.
// The wrapper in bin hides only the system's mktemp, not one earlier on the path.
func honourTempDir(env []string, bin string) []string {
	dirs := filepath.SplitList(lookup(env, "PATH"))
	if system := slices.Index(dirs, "/usr/bin"); system >= 0 {
		dirs = slices.Insert(dirs, system, bin)
	}
	// The user's own options come later, and so win.
	java := `-Djava.io.tmpdir="` + lookup(env, "TMPDIR") + `" ` + lookup(env, "JAVA_TOOL_OPTIONS")
	return lastOfEach(slices.Concat(env, []string{
		"PATH=" + strings.Join(dirs, ":"),
		"JAVA_TOOL_OPTIONS=" + strings.TrimSpace(java),
	}))
}
