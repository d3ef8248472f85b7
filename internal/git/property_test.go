package git

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"dsr/internal/fsutil"
)

// scribble makes random edits under dir. The names are few, so that files,
// folders and symlinks keep taking each other's places.
func scribble(t *testing.T, random *rand.Rand, dir string) {
	names := []string{"a", "b c", "文", "-x", ":*", "q\"\\\n"}
	texts := []string{"", "1\n", "2\n", "1\r\n2\r\n", "no newline", "\x00\xff", "1\n2\n3\n"}
	for range 1 + random.IntN(8) {
		name := dir
		for range 1 + random.IntN(2) {
			if info, err := os.Lstat(name); err != nil || !info.IsDir() {
				ok(t, os.RemoveAll(name))
				ok(t, os.Mkdir(name, 0o755))
			}
			name = filepath.Join(name, names[random.IntN(len(names))])
		}
		ok(t, os.RemoveAll(name))
		switch n := random.IntN(6); n {
		case 0:
		case 1:
			ok(t, os.Symlink(names[random.IntN(len(names))], name))
		default:
			ok(t, os.WriteFile(name, []byte(texts[random.IntN(len(texts))]), 0o644|os.FileMode(n&1)*0o111))
		}
	}
}

func TestRandomEditsRoundTrip(t *testing.T) {
	t.Parallel()
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			f, random := newFixture(t, ""), rand.New(rand.NewPCG(seed, 0))
			for range 3 {
				for _, dir := range []string{"one", "two", "user"} {
					scribble(t, random, filepath.Join(f.Root, dir))
				}
				f.sh("git add -A; git commit -q --allow-empty -m files")
				scribble(t, random, filepath.Join(f.Root, "user"))
				roundTrip(t, f.reopen(), random)
			}
		})
	}
}

const seeds = 4

// roundTrip runs two tasks from one snapshot, each in a folder of its own.
func roundTrip(t *testing.T, f *fixture, random *rand.Rand) {
	ctx, head, base, before := t.Context(), f.head(), f.snapshot(), contents(t, f.Root)
	tip, want := base, maps.Clone(before)
	for _, dir := range []string{"one", "two"} {
		tree := f.get(base)
		sameFiles(t, contents(t, tree.Dir), before)
		scribble(t, random, filepath.Join(tree.Dir, dir))
		maps.DeleteFunc(want, func(name, _ string) bool { return fsutil.Within(name, dir) })
		for name, content := range contents(t, tree.Dir) {
			if fsutil.Within(name, dir) {
				want[name] = content
			}
		}
		work, record := f.must(tree.Snapshot(ctx, base)), filepath.Join(f.state, "record")
		ok(t, f.Export(ctx, base, work, record))
		equal(t, f.must(f.Import(ctx, record, base)), work)
		tip = f.must(f.Merge(ctx, tip, base, work, dir))
	}
	sameFiles(t, contents(t, f.get(tip).Dir), want)

	if tip != base {
		ok(t, f.branch("dsr/"+tip, head, base, tip))
		branch := f.sh("git rev-parse dsr/" + tip)
		equal(t, f.changed(head, branch), f.changed(base, tip))
		equal(t, f.changed(branch, tip), f.changed(head, base))
	}

	equal(t, f.apply(base, tip), f.changed(base, tip))
	sameFiles(t, contents(t, f.Root), want)
	equal(t, f.changed(tip, f.snapshot()), "")
	equal(t, f.apply(base, tip), "")
	f.apply(tip, base)
	sameFiles(t, contents(t, f.Root), before)
	equal(t, f.snapshot(), base)
}

func FuzzPointerFinder(f *testing.F) {
	id := strings.Repeat("ab", 32)
	f.Add("+version 1\n+oid sha256:"+id+"\n-oid sha256:"+id+"\n+oid sha256:"+id+"0\n", uint(20))
	f.Fuzz(func(t *testing.T, patch string, cut uint) {
		var want []string
		for line := range strings.Lines(patch) {
			line, whole := strings.CutSuffix(line, "\n")
			if id, found := strings.CutPrefix(line, "+oid sha256:"); whole && found && isLFSID(id) {
				want = append(want, id)
			}
		}
		var finder pointerFinder
		cut %= uint(len(patch) + 1)
		_, _ = finder.Write([]byte(patch[:cut]))
		_, _ = finder.Write([]byte(patch[cut:]))
		equal(t, fmt.Sprint(finder.ids), fmt.Sprint(want))
	})
}
