package git

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"dsr/internal/fault"
	"dsr/internal/fsutil"
	"dsr/internal/shell"
	"dsr/internal/text"
)

// filterOf returns the name of the filter that a setting belongs to.
func filterOf(key string) (name string, ok bool) {
	rest, ok := strings.CutPrefix(key, "filter.")
	dot := strings.LastIndexByte(rest, '.')
	return rest[:max(dot, 0)], ok && dot > 0
}

// isFilterProgram reports whether a setting is a filter's command, other than
// one of those that Git LFS installs.
func isFilterProgram(key, command string) bool {
	switch strings.Replace(command, " --skip", "", 1) {
	case "", "git-lfs clean -- %f", "git-lfs smudge -- %f", "git-lfs filter-process":
		return false
	}
	_, ok := filterOf(key)
	return ok && !strings.HasSuffix(key, ".required")
}

// bypassExposedFilters turns off the filters whose programs an agent could edit
// in place. Snapshots hold their files byte for byte, which is all undo needs.
func (r *Repo) bypassExposedFilters(s *settings) {
	for key, command := range s.Config {
		name, _ := filterOf(key)
		if isFilterProgram(key, command) && r.livesInCheckout(command) {
			s.Bypassed = append(s.Bypassed, name)
		}
	}
	maps.DeleteFunc(s.Config, func(key, _ string) bool {
		name, ok := filterOf(key)
		return ok && slices.Contains(s.Bypassed, name)
	})
}

// livesInCheckout reports whether a command names a file of the checkout, or may
// work out such a name as it runs.
func (r *Repo) livesInCheckout(command string) bool {
	_, dirs := splitPath(r.Root)
	words := strings.FieldsFunc(command, func(c rune) bool { return strings.ContainsRune(" \t\n\"'=;|&()<>", c) })
	words = slices.Concat(words, strings.Split(command, `"`), strings.Split(command, "'")) // names with spaces
	for _, dir := range append(dirs, r.Root) {
		if slices.ContainsFunc(words, func(word string) bool { return fsutil.IsRegular(filepath.Join(dir, word)) }) {
			return true
		}
	}
	return strings.Contains(command, r.Root+"/") || strings.ContainsAny(command, "$`~\\*?[")
}

// confineFilter returns a filter's command so that it never runs in a folder
// that an agent writes, where even `python -m` would load the agent's code.
func (r *Repo) confineFilter(s settings, command string) string {
	start := "cd /"
	if s.Pooled {
		start = fmt.Sprintf("PATH=%s; cd %s", shell.Quote(os.Getenv("PATH")), shell.Quote(r.Root))
	}
	// A filter such as git-crypt finds its keys in the user's git directory.
	return fmt.Sprintf("%s || exit; export GIT_DIR=%s; %s", start, shell.Quote(r.GitDir), command)
}

// unfiltered returns those of some paths whose filter is bypassed. Snapshots hold them as they are on disk, so
// they may be the plain text of what the user commits only encrypted, and must stay on this machine.
func (p *pin) unfiltered(ctx context.Context, paths []string) (found []string, err error) {
	if len(p.Bypassed) == 0 || len(paths) == 0 {
		return nil, nil
	}
	records, err := p.list(ctx, strings.Join(paths, "\x00")+"\x00", "check-attr", "-z", "--stdin", "filter")
	for record := range slices.Chunk(records, 3) { // the path, the attribute and its value
		if len(record) == 3 && slices.Contains(p.Bypassed, record[2]) {
			found = append(found, record[0])
		}
	}
	return found, err
}

// CheckFiltered refuses the changes between two snapshots of work in place, if a bypassed filter should have seen one.
func (r *Repo) CheckFiltered(ctx context.Context, from, to string) error {
	p, err := r.pinned(ctx)
	if err != nil || len(p.Bypassed) == 0 {
		return err
	}
	changed, err := r.Changed(ctx, from, to)
	if err != nil {
		return err
	}
	files, err := p.unfiltered(ctx, changed)
	return cmp.Or(err, unfilteredError(files))
}

func unfilteredError(files []string) error {
	if len(files) == 0 {
		return nil
	}
	return fault.Errorf("%s would be sent without its git filter, which dsr does not run in place", text.List(files)).
		WithHint("commit the work yourself, or run the task with --workspace worktree")
}

// forgetBypassed makes git read again the files of bypassed filters, which the
// user's index holds as the filters left them.
func (p *pin) forgetBypassed(ctx context.Context) error {
	if len(p.Bypassed) == 0 {
		return nil
	}
	args := []string{"ls-files", "-z", "--stage", "-t"}
	for _, name := range p.Bypassed {
		args = append(args, ":(attr:filter="+name+")")
	}
	records, err := p.list(ctx, "", args...)
	if err != nil {
		return err
	}
	var entries []string
	for _, record := range records {
		if entry, ok := strings.CutPrefix(record, "H "); ok {
			entries = append(entries, entry)
		}
	}
	return p.feed(ctx, entries, "update-index", "-z", "--index-info")
}
