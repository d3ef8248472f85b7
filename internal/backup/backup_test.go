package backup

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

type fixture struct {
	*testing.T
	*Backup
}

func newFixture(t *testing.T, script string, keep ...string) fixture {
	t.Setenv("XDG_DATA_HOME", t.TempDir())
	f := fixture{t, &Backup{root: t.TempDir()}}.reopen()
	f.sh(script)
	_, err := f.Keep(keep...)
	f.ok(err)
	return f
}

func (f fixture) reopen() fixture {
	b, err := Open("run", f.root)
	f.ok(err)
	return fixture{f.T, b}
}

func (f fixture) ok(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f fixture) sh(script string) string {
	f.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = f.root
	out, err := cmd.CombinedOutput()
	if err != nil {
		f.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.Join(strings.Fields(string(out)), " ")
}

func (f fixture) want(got any, want string) {
	f.Helper()
	if fmt.Sprint(got) != want {
		f.Errorf("got %v, want %s", got, want)
	}
}

func (f fixture) restore(d Direction) []string {
	files, err := f.Restore(d)
	f.ok(err)
	return files
}

func TestWhatATaskChangedGoesBothWays(t *testing.T) {
	f := newFixture(t, "mkdir d; echo 1 >a; echo 2 >d/b; chmod 700 d/b; echo 3 >same; ln -s a link", "a", "d/b",
		"same", "link")
	f.sh("echo new >a; rm -r d link same; echo 3 >same")
	f.ok(f.Blame("task"))
	changed, lost := f.ChangedBy("task")
	f.want(fmt.Sprint(changed, lost), "[a d/b link] []")
	f.ok(f.Close())

	f = f.reopen()
	f.want(f.HoldsOnlyCopy(), "true")
	f.want(f.restore(Undo), "[a d/b link]")
	f.want(f.sh("cat a d/b link; test -x d/b"), "1 2 1")
	f.want(f.HoldsOnlyCopy(), "false")
	f.want(f.restore(Undo), "[]")
	f.want(f.restore(Redo), "[a d/b link]")
	f.want(f.sh("cat a; find . ! -type d | sort"), "new ./a ./same")

	f.sh("echo mine >>a")
	f.want(f.Edited(Undo), "[a]")
}

func TestTheUsersEditsAreCopiedAgain(t *testing.T) {
	f := newFixture(t, "echo 1 >a; echo 2 >b", "a", "b")
	f.sh("echo mine >>a; rm b")
	f.ok(f.Refresh())
	f.sh("rm a")
	f.ok(f.Blame("task"))
	f.ok(f.Refresh())
	f.want(f.restore(Undo), "[a]")
	f.want(f.sh("cat *"), "1 mine")
}

func TestNoCopyOutlastsARunThatChangedNothing(t *testing.T) {
	f := newFixture(t, "echo 1 >a", "a")
	f.ok(f.Close())
	if _, err := os.Stat(f.Dir()); err == nil {
		t.Error("the copies are left")
	}
}

func TestWhatHasNoRoomIsNamed(t *testing.T) {
	f := newFixture(t, "echo 1 >small; touch large; mkdir folder")
	f.ok(os.Truncate(filepath.Join(f.root, "large"), MaxBytes))
	unkept, err := f.Keep("large", "small", "folder")
	f.ok(err)
	f.want(unkept, "[folder large]")
	f.sh("rm -r *")
	f.ok(f.Blame("task"))
	changed, lost := f.ChangedBy("task")
	f.want(fmt.Sprint(changed, lost), "[folder large small] [folder large]")
}

func TestALinkDoesNotLeadARestoreOutOfTheCheckout(t *testing.T) {
	f, outside := newFixture(t, "mkdir d; echo 1 >d/a", "d/a"), t.TempDir()
	f.sh("rm -r d; ln -s " + outside + " d")
	f.ok(f.Blame("task"))
	if _, err := f.Restore(Undo); err == nil || f.sh("ls -A "+outside) != "" {
		t.Errorf("got %v", err)
	}
}
