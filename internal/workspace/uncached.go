package workspace

import (
	"crypto/rand"
	"fmt"
)

// uncached returns the start of a script under which no test runner passes on a verdict that it remembers.
//
// Go's cached results go by GODEBUG, which a check's own GOFLAGS can't undo. Python would take
// compiled code for current after an edit within the same second.
func uncached() string {
	return fmt.Sprintf(`export GODEBUG="${GODEBUG:+$GODEBUG,}dsrcheck=%[1]s" PYTHONPYCACHEPREFIX="$TMPDIR/pycache-%[1]s" `+
		`TURBO_FORCE=true NX_SKIP_NX_CACHE=true GRADLE_OPTS="$GRADLE_OPTS -Dorg.gradle.caching=false"; `, rand.Text())
}
