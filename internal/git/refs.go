package git

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"dsr/internal/fsutil"
)

const ownRefs = "refs/dsr"

// Ref returns the name refs/dsr/PART/..., with whatever git forbids in a name
// escaped, so that a part can be any task's id.
func Ref(parts ...string) string {
	var b strings.Builder
	b.WriteString(ownRefs)
	for _, part := range parts {
		b.WriteByte('/')
		for _, c := range part {
			if unicode.IsLetter(c) || unicode.IsDigit(c) || c == '-' || c == '_' {
				b.WriteRune(c)
			} else {
				fmt.Fprintf(&b, "%%%02X", string(c))
			}
		}
	}
	return b.String()
}

// Keep points a ref under refs/dsr at a commit, which git then never prunes.
func (r *Repo) Keep(ctx context.Context, ref, commit string) error {
	return r.KeepAll(ctx, map[string]string{ref: commit})
}

// KeepAll is [Repo.Keep] for many refs at once. An empty commit deletes its ref.
func (r *Repo) KeepAll(ctx context.Context, commits map[string]string) error {
	refs := slices.Sorted(maps.Keys(commits))
	var commands []string
	for _, ref := range refs {
		if !fsutil.Within(ref, ownRefs) || strings.Contains(ref, "..") {
			return fmt.Errorf("%q is not a ref under %s", ref, ownRefs)
		}
		if commit := commits[ref]; commit == "" {
			commands = append(commands, "delete "+ref, "")
		} else {
			commands = append(commands, "update "+ref, commit, "")
		}
	}
	return r.updatingRefs(refs, func(g git) error {
		return g.feed(ctx, commands, "update-ref", "--no-deref", "-z", "--stdin")
	})
}

// lockPatience is far longer than a live git holds the lock on a ref.
const lockPatience = 2 * time.Second

// updatingRefs runs an update of refs that only dsr writes, and breaks the locks
// that a killed git left on them.
func (r *Repo) updatingRefs(refs []string, update func(git) error) error {
	wait := lockPatience.Milliseconds()
	g := r.userGit().with("GIT_CONFIG_COUNT=2",
		"GIT_CONFIG_KEY_0=core.filesRefLockTimeout", fmt.Sprint("GIT_CONFIG_VALUE_0=", wait),
		"GIT_CONFIG_KEY_1=core.packedRefsTimeout", fmt.Sprint("GIT_CONFIG_VALUE_1=", 5*wait))
	r.breakLocks(refs)
	err := update(g)
	if err != nil && r.breakLocks(refs) {
		return update(g)
	}
	return err
}

func (r *Repo) breakLocks(refs []string) (broke bool) {
	for _, ref := range refs {
		lock := filepath.Join(r.CommonDir, ref+".lock")
		info, err := os.Lstat(lock)
		if err == nil && time.Since(info.ModTime()) >= lockPatience {
			broke = os.Remove(lock) == nil || broke
		}
	}
	return broke
}

// Refs returns the commit of each ref that is prefix or lies under it.
func (r *Repo) Refs(ctx context.Context, prefix string) (map[string]string, error) {
	out, err := r.userGit().output(ctx, "", "for-each-ref", refFormat, "--", prefix)
	if err != nil {
		return nil, err
	}
	refs := map[string]string{}
	for line := range strings.Lines(out) {
		commit, ref, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		refs[ref] = commit
	}
	return refs, nil
}

const refFormat = "--format=%(objectname) %(refname)"

// Drop deletes the refs that [Repo.Refs] returns. They must be under refs/dsr.
func (r *Repo) Drop(ctx context.Context, prefix string) error {
	refs, err := r.Refs(ctx, prefix)
	if err != nil {
		return err
	}
	for ref := range refs {
		refs[ref] = ""
	}
	return r.KeepAll(ctx, refs)
}
