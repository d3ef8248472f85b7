package gate

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"dsr/internal/git"
	"dsr/internal/journal"
	"dsr/internal/text"
	"dsr/internal/toolchain"
	"dsr/orchestrator"
)

// hugeSize is the size in bytes above which a file lands only if the task asked for it.
const hugeSize = 10_000_000

// Stray keeps known secrets, by-products and huge files from landing.
type Stray struct {
	Files   Files
	Journal *journal.Writer
	// Head returns the commit that the user had checked out. A secret that it holds is out already.
	Head func() string
}

// Judge implements [Gate].
func (s Stray) Judge(ctx context.Context, work *Work) error {
	if err := s.leaveOutByProducts(ctx, work); err != nil {
		return err
	}
	edits, err := work.editsIn(ctx, s.Files)
	if err != nil {
		return err
	}
	grown := pathsWhere(edits, func(edit git.Edit) bool { return edit.Before != "" && isHuge(edit, work.Task) })
	if len(grown) > 0 {
		return strayFailure("these files have grown past 10 MB, which the task did not ask for: %s", grown)
	}
	leaks, err := s.leaks(ctx, work, edits)
	if err != nil || len(leaks) == 0 {
		return err
	}
	return strayFailure("these files hold a secret from the environment or an ignored file, "+
		"and need a placeholder there: %s", leaks)
}

func strayFailure(format string, files []string) error {
	failure := orchestrator.Failf(orchestrator.CauseStray, format, text.List(files))
	failure.Files = files
	return failure
}

func (s Stray) leaveOutByProducts(ctx context.Context, work *Work) error {
	strays, err := s.byProducts(ctx, work)
	if err != nil || len(strays) == 0 {
		return err
	}
	before := len(work.Change.Files)
	work.Change, err = work.Site.LeaveOut(ctx, work.Change, strays)
	if err != nil {
		return err
	}
	names := make([]string, len(strays))
	for i, file := range strays {
		names[i] = file
		if folder := toolchain.ByProduct(file); folder != "" && folder != file {
			names[i] = folder + "/"
		}
	}
	named := text.List(slices.Compact(names))
	if len(work.Change.Files) < before {
		s.Journal.Warn(work.Task.ID, "left out as by-products or as over 10 MB: %s", named)
		return nil
	}
	work.byProducts = strays
	s.Journal.Warn(work.Task.ID, "these look like by-products or are over 10 MB, and stay in your folder: %s", named)
	return nil
}

// byProducts lists the new files that nobody seems to have meant.
func (s Stray) byProducts(ctx context.Context, work *Work) ([]string, error) {
	edits, err := work.editsIn(ctx, s.Files)
	if err != nil {
		return nil, err
	}
	written := slices.Concat(work.Site.WrittenBy(work.Task.ID), work.Meant)
	meant := map[string]bool{"": true} // by the folder or file that looks like a by-product
	for _, file := range written {
		meant[toolchain.ByProduct(file)] = true
	}
	var strays []string
	var others []git.Edit
	for _, edit := range edits {
		suspect := toolchain.ByProduct(edit.Path)
		if _, known := meant[suspect]; !known && edit.Before == "" {
			tracked, err := s.Files.ReadFile(ctx, work.Change.From, suspect) // a folder reads as its listing
			if err != nil {
				return nil, err
			}
			meant[suspect] = tracked != "" || asksFor(work.Task, suspect)
		}
		switch {
		case edit.Before != "":
		case !meant[suspect] || isHuge(edit, work.Task):
			strays = append(strays, edit.Path)
		case suspect == "" && !toolchain.IsFixture(edit.Path) && !asksFor(work.Task, edit.Path):
			others = append(others, edit)
		}
	}
	programs, err := s.programs(ctx, others)
	return slices.Sorted(slices.Values(append(strays, programs...))), err
}

// programs lists the compiled programs among some files, such as "go build" leaves.
func (s Stray) programs(ctx context.Context, edits []git.Edit) ([]string, error) {
	var hashes []string
	for _, edit := range edits {
		if edit.SizeAfter > 0 && slices.Contains([]string{"", ".out", ".test"}, path.Ext(edit.Path)) {
			hashes = append(hashes, edit.After)
		}
	}
	compiled := map[string]bool{}
	err := s.Files.ReadBlobs(ctx, hashes, func(hash, content string) {
		compiled[hash] = strings.HasPrefix(content, "\x7fELF") || strings.HasPrefix(content, "\xcf\xfa\xed\xfe")
	})
	return pathsWhere(edits, func(edit git.Edit) bool { return compiled[edit.After] }), err
}

// asksFor reports whether a task's prompt names a file, or a folder as a path.
func asksFor(task orchestrator.Task, file string) bool {
	name := regexp.QuoteMeta(path.Base(file))
	if !strings.Contains(name, ".") { // "build" and "target" are also plain words
		name = "(" + name + "/|/" + name + "|`" + name + "`|" + name + " (folder|directory|binary))"
	}
	return regexp.MustCompile(`(^|\W)` + name).MatchString(task.Prompt)
}

var largeFile = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)\b(\d{2,} ?M|\d+ ?G)i?B\b|\b(large|huge|big) (\w+ )?(file|fixture|data ?set)`)
})

// isHuge reports whether an edit makes a file huge unasked.
func isHuge(edit git.Edit, task orchestrator.Task) bool {
	if edit.SizeAfter <= hugeSize || edit.SizeBefore > hugeSize {
		return false
	}
	return !largeFile().MatchString(task.Prompt) && (edit.Before != "" || !asksFor(task, edit.Path))
}

// leaks lists the files into which the work has put a known secret.
func (s Stray) leaks(ctx context.Context, work *Work, edits []git.Edit) (files []string, err error) {
	const largest = 100 << 20 // no forge takes a larger file
	var hashes []string
	for _, edit := range edits {
		if edit.After != "" && edit.SizeAfter <= largest {
			hashes = append(hashes, edit.After)
		}
	}
	secrets := map[string][]string{}
	err = s.Files.ReadBlobs(ctx, hashes, func(hash, content string) { secrets[hash] = s.Journal.Masker.Find(content) })
	if err != nil {
		return nil, err
	}
	for _, edit := range edits {
		for _, secret := range secrets[edit.After] {
			leaked, err := s.isLeak(ctx, work, edit.Path, secret)
			if err != nil {
				return nil, err
			}
			if leaked {
				files = append(files, edit.Path)
				break
			}
		}
	}
	return files, nil
}

// isLeak reports whether a secret in a file is new to git, and came from where secrets are kept.
func (s Stray) isLeak(ctx context.Context, work *Work, file, secret string) (bool, error) {
	if work.Round.Invented(secret) {
		return false, nil
	}
	before, err := s.Files.ReadFile(ctx, work.Change.From, file)
	if err != nil || strings.Contains(before, secret) {
		return false, err
	}
	longest := slices.MaxFunc(strings.Split(secret, "\n"), func(a, b string) int { return len(a) - len(b) })
	tracked, err := s.Files.HasText(ctx, s.Head(), longest)
	return !tracked, err
}
