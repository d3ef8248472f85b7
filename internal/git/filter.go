package git

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"dsr/internal/fsutil"
	"dsr/internal/shell"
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
