package sandbox

import (
	"path/filepath"
	"testing"
)

func TestConfinedStoresKeepTheirPathAndNotTheirContent(t *testing.T) {
	w := newWorld(t)
	const use = `mkdir -p $GOMODCACHE && mkdir $GOMODCACHE/new && printf %s $GOMODCACHE`
	opts := Options{AllowRegistries: true}
	first, box := w.passes(w.start(opts), use), w.sandbox
	beside := w.passes(w.start(opts), use)
	must(t, box.Close())
	next := w.passes(w.start(opts), use)
	if !filepath.IsAbs(first) || next != first || beside == first {
		t.Errorf("got %s, %s at the same time, and %s after it", first, beside, next)
	}
}
