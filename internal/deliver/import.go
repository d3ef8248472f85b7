package deliver

import (
	"archive/zip"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"dsr/internal/checkout"
	"dsr/internal/fault"
	"dsr/internal/fsutil"
	"dsr/internal/git"
	"dsr/internal/journal"
	"dsr/orchestrator"
)

// The largest parts that an exported run may unpack to.
const (
	maxManifest = 64 << 20
	maxJournal  = 1 << 30
)

// Imported is the result of [Import].
type Imported struct {
	Run journal.Run
	// Known says that the store had all of the run already.
	Known    bool
	Warnings []string
}

// Import makes a file that [Work.Export] wrote a run of the checkout that holds dir. If the
// store has the run, the file must hold all that has happened to it here.
func Import(ctx context.Context, file string, store journal.Store, dir string) (Imported, error) {
	repo, err := git.Find(dir)
	if err != nil {
		return Imported{}, fault.Errorf("%s: %w", dir, err).WithHint("import it in a clone of the run's repository")
	}
	archive, err := zip.OpenReader(file)
	if _, unreadable := errors.AsType[*fs.PathError](err); unreadable {
		return Imported{}, err
	}
	if err != nil {
		return Imported{}, notAnExport(file, err)
	}
	defer archive.Close()
	scratch, err := fsutil.NewScratch(filepath.Join(store.Dir, "imports"))
	if err != nil {
		return Imported{}, err
	}
	defer scratch.Close()
	repo.Pin(filepath.Join(scratch.Dir, "git"))
	defer repo.Close()

	in := &arrival{archive: &archive.Reader, repo: repo, store: store, scratch: scratch.Dir}
	if err := in.read(); err != nil {
		return Imported{}, notAnExport(file, err)
	}
	return in.settle(ctx)
}

func notAnExport(file string, err error) error {
	if fault.Hint(err) != "" {
		return fmt.Errorf("%s: %w", file, err)
	}
	return fault.Errorf("%s is damaged, or is not an exported run: %w", file, err).
		WithHint("give the file that dsr export wrote; if a CI service zipped it again, unzip that first")
}

// An arrival is an exported run on its way into a clone.
type arrival struct {
	archive *zip.Reader
	repo    *git.Repo
	store   journal.Store
	scratch string

	manifest manifest
	run      journal.Run
	dir      string      // where the run works in this clone
	draft    journal.Run // holds the journal until all is in place
	story    []moment
}

// A moment tells an event from any other, in whichever clone.
type moment struct {
	time int64
	kind orchestrator.Kind
	task string
}

func momentOf(e orchestrator.Event) moment { return moment{e.Time.UnixNano(), e.Kind, e.Task} }

// read checks the manifest and the journal, and writes the draft. It changes nothing else.
func (in *arrival) read() error {
	err := in.extract(manifestEntry, maxManifest, func(r io.Reader) error {
		return json.NewDecoder(r).Decode(&in.manifest)
	})
	if err != nil {
		return err
	}
	if err := in.manifest.check(); err != nil {
		return err
	}
	in.run, in.dir = in.store.Run(in.manifest.Run), filepath.Join(in.repo.Root, in.manifest.Dir)
	if !fsutil.IsDir(in.dir) || !checkout.Holds(in.repo.Root, in.dir) {
		return fault.Errorf("the run worked in the folder %q, which this checkout lacks", in.manifest.Dir).
			WithHint("check out a commit that has it")
	}
	given := journal.Run{Dir: filepath.Join(in.scratch, "given")}
	err = in.extract(journalEntry, maxJournal, func(r io.Reader) error {
		return fsutil.WriteWhole(given.Path(), func(w io.Writer) error {
			_, err := io.Copy(w, r)
			return err
		})
	})
	if err != nil {
		return err
	}
	return in.writeDraft(given)
}

func (in *arrival) extract(name string, limit uint64, use func(io.Reader) error) error {
	i := slices.IndexFunc(in.archive.File, func(f *zip.File) bool { return f.Name == name })
	if i < 0 {
		return fmt.Errorf("it holds no %s", name)
	}
	if in.archive.File[i].UncompressedSize64 > limit {
		return fmt.Errorf("its %s is over the limit of %d MiB", name, limit>>20)
	}
	content, err := in.archive.File[i].Open()
	if err != nil {
		return err
	}
	defer content.Close()
	return use(content)
}

// writeDraft copies a journal, with each event made safe and true of this clone.
func (in *arrival) writeDraft(given journal.Run) error {
	in.draft = journal.Run{ID: in.run.ID, Dir: in.scratch}
	writer, err := in.draft.Open(nil)
	if err != nil {
		return err
	}
	defer writer.Close()
	customs := customs{run: in.run, dir: in.dir, prefix: in.manifest.Dir, past: newPast()}
	var refused error
	_, err = given.Read(0, func(e orchestrator.Event) {
		if refused != nil || !travels(e) {
			return
		}
		if err := customs.admit(&e); err != nil {
			refused = fmt.Errorf("event %d: %w", e.Seq, err)
			return
		}
		in.story = append(in.story, momentOf(e))
		writer.Relay(e)
	})
	if len(in.story) == 0 {
		refused = cmp.Or(refused, errors.New("its journal is empty"))
	}
	return cmp.Or(err, refused, writer.Err())
}

// settle stores the run's objects, refs and branch, and last of all its journal.
func (in *arrival) settle(ctx context.Context) (Imported, error) {
	result := Imported{Run: in.run}
	here := &Work{Run: in.run, past: newPast()}
	if fsutil.Exists(in.run.Path()) {
		var story []moment
		lock, err := in.run.Open(func(e orchestrator.Event) {
			here.Observe(e)
			if travels(e) {
				story = append(story, momentOf(e))
			}
		})
		if err != nil {
			return result, err
		}
		defer lock.Close()
		result.Known, err = in.compare(story, here.past.info.Dir)
		if err != nil || result.Known {
			return result, err
		}
	}
	if err := in.storeObjects(ctx); err != nil {
		return result, err
	}
	warning, err := in.placeBranch(ctx, here.past.seen)
	if err != nil {
		return result, err
	}
	if warning != "" {
		result.Warnings = append(result.Warnings, warning)
	}
	if was := here.past.info.Dir; was != "" && was != in.dir {
		result.Warnings = append(result.Warnings, "the run now belongs to this clone, and no longer to "+was)
		fsutil.Discard(in.run.GitDir()) // the other clone's settings
	}
	if _, err := in.store.Create(in.run.ID); err != nil {
		return result, err
	}
	return result, os.Rename(in.draft.Path(), in.run.Path())
}

// compare reports whether the store's own story of the run, which worked in dir, makes the file needless.
// It fails if taking the file's would lose some of it.
func (in *arrival) compare(story []moment, dir string) (known bool, err error) {
	shared := min(len(story), len(in.story))
	agree := slices.Equal(story[:shared], in.story[:shared])
	if agree && shared == len(in.story) && dir == in.dir {
		return true, nil
	}
	left, _ := os.ReadDir(in.run.TreesDir()) // most runs have none
	if !agree || shared < len(story) || len(left) > 0 {
		return false, fault.Errorf("run %s has work here that the file lacks", in.run.ID).
			WithHint("to take the file's in its place, run dsr clean %s first", in.run.ID)
	}
	return false, nil
}

func (in *arrival) storeObjects(ctx context.Context) error {
	m := in.manifest
	present, err := in.repo.Present(ctx, m.Requires)
	if err != nil {
		return err
	}
	isPresent := setOf(present)
	for _, commit := range m.Requires {
		if !isPresent[commit] {
			return fault.Errorf("run %s starts from commit %s, which this clone lacks", m.Run, commit).
				WithHint("fetch it first, as with git fetch origin %s", commit)
		}
	}
	if err := in.repo.ReadObjects(ctx, in.archive); err != nil {
		return fmt.Errorf("can't store the run's commits: %w", err)
	}
	refs := map[string]string{}
	for name, commit := range m.Refs {
		refs[git.Ref(m.Run)+"/"+name] = commit
	}
	return in.repo.KeepAll(ctx, refs)
}

// placeBranch makes the run's branch, or moves it if the user has not. seen is where dsr last left it here.
func (in *arrival) placeBranch(ctx context.Context, seen string) (warning string, err error) {
	name, wanted := BranchOf(in.run.ID), in.manifest.Branch
	found, err := in.repo.BranchTip(ctx, name)
	if err != nil || wanted == "" || found == wanted {
		return "", err
	}
	shared, err := in.repo.MergeBase(ctx, found, wanted)
	if err != nil {
		return "", err
	}
	if found != shared && found != seen {
		return "the branch " + name + " has commits that the file lacks, so it stays as it is", nil
	}
	work := Work{Run: in.run, Repo: in.repo}
	if err := cmp.Or(CheckBranchName(ctx, in.repo), work.CheckMovable(ctx)); err != nil {
		return "", err
	}
	return "", in.repo.MoveBranch(ctx, name, wanted)
}
