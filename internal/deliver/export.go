package deliver

import (
	"archive/zip"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"

	"dsr/internal/git"
	"dsr/internal/journal"
	"dsr/internal/secret"
	"dsr/internal/text"
	"dsr/orchestrator"
)

// An exported run is a zip file of a manifest, the journal, and the git objects of all its work.
const (
	manifestEntry = "manifest.json"
	journalEntry  = "journal.jsonl"
	exportVersion = 1
)

// manifest says where the parts of an exported run belong in a clone.
type manifest struct {
	Version int    `json:"version"`
	Run     string `json:"run"`
	// Dir is the run's folder within the repository.
	Dir string `json:"dir,omitempty"`
	// Requires holds the commits that the clone must have already.
	Requires []string `json:"requires,omitempty"`
	// Branch is the commit of the run's branch, as the user left it.
	Branch string `json:"branch,omitempty"`
	// Refs holds the commit of each ref, by its name under refs/dsr/RUN.
	Refs map[string]string `json:"refs,omitempty"`
}

// Export writes the run as one file, for [Import] in another clone. It leaves out the
// untracked files that no task changed, and masks secrets. It returns warnings for the user.
func (w *Work) Export(ctx context.Context, out io.Writer, masker *secret.Masker) (warnings []string, err error) {
	if isEvaluation(w.past.plan) {
		return nil, errEvaluation
	}
	m := manifest{Version: exportVersion, Run: w.Run.ID, Dir: w.Repo.Prefix}
	m.Branch, err = w.Repo.BranchTip(ctx, w.Branch())
	if err != nil {
		return nil, err
	}
	m.Refs, err = w.refsToExport(ctx)
	if err != nil {
		return nil, err
	}
	c, err := w.contentsOf(ctx, m)
	if err != nil {
		return nil, err
	}
	keep := func(path string) bool { return c.files[path] }
	scrubbed, err := w.Repo.Scrub(ctx, c.commits, git.Scrub{
		Committed: c.real, Keep: keep, InPlace: w.past.shared(), Mask: masker.Mask,
	})
	if err != nil {
		return nil, err
	}
	rename := func(commit string) string { return cmp.Or(scrubbed.Copies[commit], commit) }
	for name, commit := range m.Refs {
		m.Refs[name] = rename(commit)
	}
	for i, commit := range c.commits {
		c.commits[i] = rename(commit)
	}
	for _, base := range c.bases {
		published, err := w.Repo.Published(ctx, base)
		if err != nil {
			return nil, err
		}
		m.Requires = append(m.Requires, published...)
	}
	m.Requires = distinct(m.Requires)

	archive := zip.NewWriter(out)
	err = cmp.Or(
		writeManifest(archive, m),
		w.writeJournal(archive, masker, rename),
		w.Repo.WriteObjects(ctx, archive, c.commits, m.Requires),
		archive.Close(),
	)
	return w.exportWarnings(scrubbed), err
}

func (w *Work) exportWarnings(scrubbed git.Scrubbed) (warnings []string) {
	if len(scrubbed.Masked) > 0 {
		warnings = append(warnings, "a secret is masked in the exported "+text.List(scrubbed.Masked))
	}
	left, _ := os.ReadDir(w.Run.TreesDir()) // most runs have none
	if len(left) > 0 {
		warnings = append(warnings, "the run was killed, and the rounds that were under way will begin again")
	}
	return warnings
}

// refsToExport returns the run's refs, but for those that hold the user's own working files.
func (w *Work) refsToExport(ctx context.Context) (map[string]string, error) {
	prefix := git.Ref(w.Run.ID)
	all, err := w.Repo.Refs(ctx, prefix)
	refs := map[string]string{}
	for ref, commit := range all {
		name := strings.TrimPrefix(ref, prefix+"/")
		kind, _, _ := strings.Cut(name, "/")
		if !slices.Contains([]string{undoneRefs, appliedRefs, savedRefs, seenRefs}, kind) {
			refs[name] = commit
		}
	}
	return refs, err
}

// contents is what a run's journal and refs lead to.
type contents struct {
	// commits holds them all. The real ones are those of branches, and among them are the bases.
	commits, real, bases []string
	// files holds the paths that some task changed.
	files map[string]bool
}

func (w *Work) contentsOf(ctx context.Context, m manifest) (contents, error) {
	c := contents{commits: slices.Collect(maps.Values(m.Refs)), real: []string{m.Branch}, files: map[string]bool{}}
	_, err := w.Run.Read(0, func(e orchestrator.Event) {
		if travels(e) {
			c.add(e)
		}
	})
	if err != nil {
		return c, err
	}
	// No outcome lists what a task wrote in ignored files, or left in its tree when it was killed.
	for name, commit := range m.Refs {
		if kind, _, _ := strings.Cut(name, "/"); kind != ignoredRefs && kind != leftRefs {
			continue
		}
		files, err := w.Repo.Changed(ctx, commit+"^", commit)
		if err != nil {
			return c, err
		}
		maps.Copy(c.files, setOf(files))
	}
	// Git may have pruned a snapshot that no ref keeps, and that nothing needs.
	present, err := w.Repo.Present(ctx, distinct(append(c.commits, m.Branch)))
	isPresent := setOf(present)
	c.commits, c.bases = present, distinct(c.bases)
	c.real = slices.DeleteFunc(distinct(c.real), func(commit string) bool { return !isPresent[commit] })
	return c, err
}

func (c *contents) add(e orchestrator.Event) {
	for _, commit := range commitsIn(&e) {
		c.commits = append(c.commits, *commit)
	}
	switch e.Kind {
	case orchestrator.KindBase:
		c.real, c.bases = append(c.real, e.Commit), append(c.bases, e.Commit)
	case orchestrator.KindBranch:
		c.real = append(c.real, e.Commit)
	case orchestrator.KindRebuilt:
		r := e.Rebuild
		c.real, c.bases = append(c.real, r.Base.Commit, r.Head.Commit, r.Replaces), append(c.bases, r.Base.Commit)
	case orchestrator.KindOutcome:
		maps.Copy(c.files, setOf(e.Outcome.Files))
	}
}

// travels reports whether an event holds in another clone. What was applied is true of one checkout only.
func travels(e orchestrator.Event) bool {
	return e.Kind != orchestrator.KindApplied && e.Kind != orchestrator.KindUndone
}

// commitsIn returns the fields of an event that name a commit which may be a snapshot. It
// goes by their names, at any depth, so that a field which is added later travels too.
func commitsIn(e *orchestrator.Event) []*string {
	var commits []*string
	var walk func(v reflect.Value, name string)
	walk = func(v reflect.Value, name string) {
		switch v.Kind() {
		case reflect.Pointer:
			if name != "Plan" && name != "Message" && name != "Push" { // what was pushed is on the forge
				walk(v.Elem(), name)
			}
		case reflect.Slice:
			for i := 0; v.Type().Elem().Kind() == reflect.Struct && i < v.Len(); i++ {
				walk(v.Index(i), name)
			}
		case reflect.Struct:
			for field, value := range v.Fields() {
				if field.IsExported() && !value.IsZero() {
					walk(value, field.Name)
				}
			}
		case reflect.String:
			if slices.Contains([]string{"Commit", "Snapshot", "From", "Work", "Tip", "Replaces"}, name) {
				commits = append(commits, v.Addr().Interface().(*string))
			}
		}
	}
	walk(reflect.ValueOf(e), "")
	return commits
}

func writeManifest(archive *zip.Writer, m manifest) error {
	entry, err := archive.Create(manifestEntry)
	if err != nil {
		return err
	}
	return json.NewEncoder(entry).Encode(m)
}

func (w *Work) writeJournal(archive *zip.Writer, masker *secret.Masker, rename func(commit string) string) error {
	entry, err := archive.Create(journalEntry)
	if err != nil {
		return err
	}
	encoder := json.NewEncoder(entry)
	encoder.SetEscapeHTML(false)
	var writeErr error
	writer := journal.Writer{Masker: masker, Show: func(e orchestrator.Event) {
		writeErr = cmp.Or(writeErr, encoder.Encode(e))
	}}
	_, err = w.Run.Read(0, func(e orchestrator.Event) {
		for _, commit := range commitsIn(&e) {
			*commit = rename(*commit)
		}
		if e.Run != nil {
			e.Run.Dir = "" // the clone that imports it has its own
		}
		if e.Kind == orchestrator.KindWorkspace {
			e.Dir = "."
		}
		if travels(e) {
			writer.Relay(e)
		}
	})
	return cmp.Or(err, writeErr)
}

// distinct returns the commits sorted, each once, and without the empty one.
func distinct(commits []string) []string {
	sorted := slices.Compact(slices.Sorted(slices.Values(commits)))
	return slices.DeleteFunc(sorted, func(commit string) bool { return commit == "" })
}
