package git

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func FuzzParseChange(f *testing.F) {
	f.Add(uint16(0o100644), uint16(0o100755), []byte("old"), []byte("new"), "a b")
	f.Add(uint16(0), uint16(0o120000), []byte{0}, []byte{1}, ":\n")
	f.Add(uint16(0o160000), uint16(0), []byte{1}, []byte{0}, "module")
	f.Fuzz(func(t *testing.T, fromMode, toMode uint16, fromHash, toHash []byte, path string) {
		side := func(mode uint16, hash []byte) entry {
			return entry{fmt.Sprintf("%06o", mode), fmt.Sprintf("%040x", hash)}
		}
		want := change{path, side(fromMode, fromHash), side(toMode, toHash)}
		info := fmt.Sprintf(":%s %s %s %s M", want.from.mode, want.to.mode, want.from.hash, want.to.hash)
		equal(t, parseChange(info, path), want)
		equal(t, parseChange("\n"+info, path), want) // as it follows a commit in a log
	})
}

// History gives back what was committed, however much of it looks like its own marks.
func FuzzHistory(f *testing.F) {
	f.Add("a/b/c/d", "fix/auth")
	f.Add("项目 \"x\"\n/y", "/%H/")
	f.Add(":odd\\", "a: b")
	fix := newFixture(f, "touch first"+commitAll)
	base, word := fix.head(), regexp.MustCompile(`^[!-~]([ -~]*[!-~])?$`)
	f.Fuzz(func(t *testing.T, name, task string) {
		name = "x" + name
		if !fs.ValidPath(name) || strings.Contains(strings.ToLower(name), "git") || strings.Contains(name, "\x00") ||
			!word.MatchString(task) {
			t.Skip()
		}
		var quoted string
		for _, c := range []byte(name) {
			quoted += fmt.Sprintf(`\%03o`, c)
		}
		const commit = "commit refs/heads/work\ncommitter u <u@example.com> 1 +0000\ndata %d\n%s\n%s\n"
		message, add := "Do it\n\nTask: "+task+"\n", "M 644 inline \"%s\"\ndata 0\n"
		stream := fmt.Sprintf(commit, len(message), message, "from "+base+"\n"+fmt.Sprintf(add+add, "also", quoted)) +
			fmt.Sprintf(commit, 5, "Empty", "")
		ok(t, os.WriteFile(filepath.Join(fix.GitDir, "stream"), []byte(stream), 0o600))
		sh(t, fix.Root, "git -c core.protectNTFS=false fast-import --quiet --force <.git/stream")
		log, err := fix.History(t.Context(), "work", base, "Task")
		ok(t, err)
		if len(log) != 2 || log[0].Parent != base || log[0].Trailer != task ||
			!slices.Equal(log[0].Files, []string{"also", name}) ||
			log[1].Parent != log[0].Commit || log[1].Trailer != "" || log[1].Files != nil {
			t.Errorf("got %+v", log)
		}
	})
}

// A record that a cache has damaged is refused, or gives no change but its own.
func FuzzImport(f *testing.F) {
	fix := newFixture(f, "seq 9 >a"+commitAll)
	base, file := fix.head(), filepath.Join(fix.state, "record")
	work := fix.work(base, `seq 10 >a; printf '\0\1' >binary`)
	ok(f, fix.Export(f.Context(), base, work, file))
	record, err := os.ReadFile(file)
	ok(f, err)
	files := contents(f, fix.Root)
	f.Add(uint(0), []byte(nil), uint8(0))
	f.Add(uint(0), []byte(nil), uint8(1))
	f.Add(uint(strings.Index(string(record), "+10")), []byte("+11"), uint8(0))
	f.Add(uint(strings.LastIndex(string(record), recordPatch)), []byte("v2"), uint8(0))
	const sizeField = 24 // of an entry in a zip file's directory
	f.Add(uint(strings.LastIndex(string(record), "PK\x01\x02")+sizeField), make([]byte, 4), uint8(0))
	f.Fuzz(func(t *testing.T, at uint, damage []byte, lost uint8) {
		damaged := slices.Clone(record)
		copy(damaged[at%uint(len(record)):], damage)
		damaged = damaged[:len(damaged)-int(lost)]
		ok(t, os.WriteFile(file, damaged, 0o600))
		got, err := fix.Import(t.Context(), file, base)
		if slices.Equal(damaged, record) && (err != nil || got == base) {
			t.Fatalf("a sound record gives %q, %v", got, err)
		}
		if err == nil {
			differing, err := fix.Changed(t.Context(), work, got)
			ok(t, err)
			equal(t, strings.Join(differing, " "), "")
		}
		sameFiles(t, contents(t, fix.Root), files)
	})
}

func FuzzLivesInCheckout(f *testing.F) {
	f.Add("python3", "-- %f", "strip.py")
	f.Add("cat | (sh", ")", "清理")
	r := &Repo{Root: f.TempDir()}
	ok(f, os.Mkdir(r.Root+"/bin", 0o700))
	f.Setenv("PATH", r.Root+"/bin")
	word := regexp.MustCompile(`^[\pL\d_][\pL\d_.-]{0,30}$`)
	f.Fuzz(func(t *testing.T, before, after, name string) {
		if !word.MatchString(name) {
			t.Skip()
		}
		equal(t, r.livesInCheckout("sed -f "+name), false)
		ok(t, os.WriteFile(r.Root+"/bin/"+name, nil, 0o600))
		defer func() { ok(t, os.Remove(r.Root+"/bin/"+name)) }()
		ok(t, os.WriteFile(r.Root+"/my "+name, nil, 0o600))
		equal(t, r.livesInCheckout(`sh "my `+name+`"`), true)
		for _, form := range []string{" %s ", " ./bin/%s;", `|"bin/%s" `, " --script='bin/%s' ", "<bin/%s>", " " + r.Root +
			"/bin/%s ", " $PWD/bin/%s ", " %s\n", " bin/%s* "} {
			if command := before + strings.Replace(form, "%s", name, 1) + after; !r.livesInCheckout(command) {
				t.Errorf("%q is taken to run nothing of the checkout", command)
			}
		}
	})
}

func TestADamagedLFSObjectReplacesNone(t *testing.T) {
	p := &pin{lfs: t.TempDir()}
	id := fmt.Sprintf("%x", sha256.Sum256([]byte("good")))
	ok(t, p.storeLFS(id, strings.NewReader("good")))
	equal(t, p.storeLFS(id, strings.NewReader("bad")) != nil, true)
	stored, _ := readSmall(p.lfsObject(id))
	equal(t, stored, "good")
}
