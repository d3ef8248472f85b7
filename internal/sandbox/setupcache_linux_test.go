package sandbox

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestConfinedSetupsCostTheUsersCacheNothing(t *testing.T) {
	w := newWorld(t)
	cache := w.home + "/.cache"
	w.put(cache+"/old/file", "kept")
	w.start(Options{})
	if w.sandbox.host.canMount() {
		return // setups write a cache of their own
	}
	cell := w.open(Area{Dir: w.root, KeepCache: w.outside})
	untouched := Command{Script: "cd ~/.cache && mkdir browser tool && echo 1 >browser/file", Network: true}

	// Another program makes a folder while the setup runs, and the user later adds to those of the setup.
	noteCache := cell.watchCache(untouched)
	theirs := w.put(cache+"/theirs/file", "kept")
	noteCache()
	_, err := cell.Run(t.Context(), untouched)
	must(t, err)
	added := w.put(cache+"/tool/mine", "kept")
	w.put(cache+"/browser/mine", "kept")
	w.put(cache+"/browser.dsr-aside/file", "an earlier run's")

	w.passes(cell, "echo steered >~/.cache/browser/new")
	w.fails(cell, "echo steered >~/.cache/old/file", "")
	told := w.sandbox.Close()

	w.holds(theirs, "kept")
	w.holds(added, "kept")
	aside, _ := filepath.Glob(cache + "/browser*")
	if len(aside) != 1 || aside[0] == cache+"/browser" || told == nil || !strings.Contains(told.Error(), aside[0]) {
		t.Fatalf("got %q and %v, want the changed folder under another name that the user is told", aside, told)
	}
	w.holds(aside[0]+"/mine", "kept")
}

func TestSetupsCacheStaysWithTheSandboxOff(t *testing.T) {
	w := newWorld(t)
	w.start(Options{Off: true})
	cell := w.open(Area{Dir: w.root, KeepCache: w.outside})
	_, err := cell.Run(t.Context(), Command{Script: "mkdir -p ~/.cache/tool", Network: true})
	must(t, err)
	w.passes(cell, "touch ~/.cache/tool/file")
	must(t, w.sandbox.Close())
	_, err = os.Stat(w.home + "/.cache/tool/file")
	must(t, err)
}
